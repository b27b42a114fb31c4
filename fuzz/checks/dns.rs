//! The input is a DNS message from a sandboxed server that may reach no host.

use mcp_probe_sandbox::answer_with_no_host_allowed;

const NAME_ERROR: u8 = 3;

/// True when it was answered.
pub fn check(input: &[u8]) -> bool {
    let (reply, names_a_host) = answer_with_no_host_allowed(input);
    let Some(reply) = reply else { return false };
    assert!(names_a_host, "a question was answered, and would not be seen on an open network");
    assert_eq!(reply[..2], input[..2], "the reply has another id");
    assert_eq!(reply[3] & 0xf, NAME_ERROR, "a host that is not allowed was found");
    assert_eq!(reply[6..12], [0; 6], "the reply has records");
    assert!(reply.len() <= 512, "the reply would make the server ask again over TCP");
    true
}
