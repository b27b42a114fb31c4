// Prints the page at HOST PORT. Built with musl, whose resolver checks where an answer came from.
#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

int main(int count, char **words) {
  struct addrinfo hints = {.ai_socktype = SOCK_STREAM}, *found;
  if (count != 3 || getaddrinfo(words[1], words[2], &hints, &found)) return 1;
  int server = socket(found->ai_family, SOCK_STREAM, 0);
  if (connect(server, found->ai_addr, found->ai_addrlen)) return 2;
  char page[512];
  if (write(server, "GET / HTTP/1.0\r\n\r\n", 18) < 0) return 3;
  ssize_t length = read(server, page, sizeof page);
  return length <= 0 || write(1, page, length) < 0;
}
