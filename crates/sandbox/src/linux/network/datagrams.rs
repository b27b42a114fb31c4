//! Calls that send or receive with an address. They are observed, or answered for a stand-in.

use std::{io, mem::offset_of, net::SocketAddr, os::fd::AsFd as _};

use libc::{iovec, msghdr};
use socket2::{Domain, Socket, Type};

use super::{
    address::{Address, LONGEST_DATAGRAM, receive},
    dns,
    hosts::{Hosts, is_system_resolver},
    stand_in::{StandIn, overhear_answer},
};
use crate::linux::{
    call::{Call, Reply},
    listener::wait_for,
};

/// After this, a blocking receive is left to the kernel, where a signal can end it.
const MILLISECONDS_TO_WAIT: i32 = 2_000;

/// Where a call keeps its message. Of several messages or buffers, this is the first.
struct Message {
    data: u64,
    room: usize,
    address: u64,
    /// The address's length for `sendto`, and a pointer to it for the others.
    address_length: u64,
    header: Option<u64>,
    flags: i32,
}

fn field(structure: u64, offset: usize) -> u64 {
    structure.wrapping_add(offset as u64)
}

impl Message {
    fn of(call: &Call) -> io::Result<Self> {
        let [_, data, room, _, address, address_length] = call.args;
        if matches!(call.number, libc::SYS_sendto | libc::SYS_recvfrom) {
            let (room, flags) = (room as usize, call.int(3));
            return Ok(Self { data, room, address, address_length, header: None, flags });
        }
        let header = data;
        let buffer = call.read_word(field(header, offset_of!(msghdr, msg_iov)))?;
        Ok(Self {
            data: call.read_word(field(buffer, offset_of!(iovec, iov_base)))?,
            room: call.read_word(field(buffer, offset_of!(iovec, iov_len)))? as usize,
            address: call.read_word(field(header, offset_of!(msghdr, msg_name)))?,
            address_length: field(header, offset_of!(msghdr, msg_namelen)),
            header: Some(header),
            flags: call.int(2),
        })
    }

    fn destination(&self, call: &Call) -> Option<Address> {
        let length = match self.header {
            _ if self.address == 0 => return None,
            Some(_) => call.read_length(self.address_length).ok()?,
            None => self.address_length as u32 as usize,
        };
        Address::read(call, self.address, length).ok()
    }
}

pub(super) fn is_udp(socket: &Socket) -> bool {
    matches!(socket.r#type(), Ok(Type::DGRAM))
        && matches!(socket.domain(), Ok(Domain::IPV4 | Domain::IPV6))
}

/// Reports a peer on an open network. Asking the system's name server is no event of its own.
pub(super) fn observe_peer(peer: SocketAddr, hosts: &Hosts) {
    if peer.port() != 53 || !is_system_resolver(peer) {
        hosts.admit(peer);
    }
}

pub(super) fn observe_send(call: &Call, socket: &Socket, hosts: &Hosts) -> Option<()> {
    let message = Message::of(call).ok()?;
    let named = message.destination(call).and_then(|address| address.internet());
    named.inspect(|peer| observe_peer(*peer, hosts));
    let peer = named.or_else(|| socket.peer_addr().ok()?.as_socket())?;
    if peer.port() == 53 {
        dns::overhear(&call.read(message.data, message.room.min(LONGEST_DATAGRAM)).ok()?, hosts);
    }
    Some(())
}

/// Looks at the datagram that the caller is about to take, in case it answers a lookup.
pub(super) fn observe_receive(call: &Call, socket: &Socket, hosts: &Hosts) -> io::Result<Reply> {
    if !is_udp(socket) || Message::of(call).is_ok_and(|it| it.flags & libc::MSG_ERRQUEUE != 0) {
        return Ok(Reply::Continue);
    }
    match receive(socket, libc::MSG_PEEK) {
        Ok((datagram, sender)) => {
            if let Some(sender) = sender.internet().filter(|sender| sender.port() == 53) {
                overhear_answer(&datagram, sender, hosts);
            }
        }
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
        // A socket reports an error once, and we have taken it.
        Err(error) => return Err(error),
    }
    Ok(Reply::Continue)
}

pub(super) fn send_on_stand_in(call: &Call, stand_in: &StandIn) -> io::Result<Reply> {
    if let Some(address) = Message::of(call)?.destination(call) {
        stand_in.aim_at(&address)?;
    }
    // A socket pair of this type ignores the address.
    Ok(Reply::Continue)
}

/// Receives for the caller, since musl and c-ares drop an answer that has the wrong sender.
pub(super) fn receive_on_stand_in(
    call: &Call,
    socket: Socket,
    stand_in: &StandIn,
) -> io::Result<Reply> {
    let message = Message::of(call)?;
    let Some(peer) = stand_in.peer().filter(|_| message.address != 0) else {
        return Ok(Reply::Continue);
    };
    if socket.nonblocking()? || message.flags & libc::MSG_DONTWAIT != 0 {
        return deliver(call, &socket, &message, peer);
    }
    Ok(Reply::Later(Box::new(move |call| {
        match wait_for([socket.as_fd()], Some(MILLISECONDS_TO_WAIT))? {
            [0] => Ok(Reply::Continue),
            _ => deliver(call, &socket, &message, peer),
        }
    })))
}

fn deliver(call: &Call, socket: &Socket, message: &Message, peer: SocketAddr) -> io::Result<Reply> {
    let (datagram, _) = receive(socket, message.flags & libc::MSG_PEEK)?;
    let count = datagram.len().min(message.room);
    call.write(message.data, &datagram[..count])?;
    Address::from(peer).write(call, message.address, message.address_length)?;
    if let Some(header) = message.header {
        let flags = if count < datagram.len() { libc::MSG_TRUNC } else { 0 };
        call.write(field(header, offset_of!(msghdr, msg_controllen)), &0_usize.to_ne_bytes())?;
        call.write(field(header, offset_of!(msghdr, msg_flags)), &flags.to_ne_bytes())?;
    }
    Ok(Reply::Value(count as i64))
}
