mod confined;
mod files;
mod names;
mod network;
mod program;
mod sockets;
mod supervisor;
mod users;
