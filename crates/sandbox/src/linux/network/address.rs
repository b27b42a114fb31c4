//! Socket addresses as the kernel lays them out, and the calls that take them so.
#![allow(unsafe_code)]

use std::{
    ffi::OsStr,
    io,
    net::{SocketAddr, SocketAddrV6},
    os::{fd::AsRawFd as _, unix::ffi::OsStrExt as _},
    path::Path,
};

use socket2::Socket;

use crate::linux::call::{Call, checked, errno};

const LONGEST: usize = size_of::<libc::sockaddr_storage>();
pub(super) const LONGEST_DATAGRAM: usize = 65_536;

/// Our own copy, which the caller can no longer change.
pub(super) struct Address(Vec<u8>);

pub(super) enum UnixName<'a> {
    Path(&'a Path),
    Abstract(&'a [u8]),
}

impl Address {
    pub fn read(call: &Call, pointer: u64, length: usize) -> io::Result<Self> {
        if length > LONGEST {
            Err(errno(libc::EINVAL))
        } else {
            call.read(pointer, length).map(Self)
        }
    }

    /// The address of a `connect` or a `bind`.
    pub fn given_to(call: &Call) -> io::Result<Self> {
        Self::read(call, call.args[1], call.int(2) as usize)
    }

    /// Returns it as the kernel would: cut to the room that the caller has, with its full length.
    pub fn write(&self, call: &Call, pointer: u64, length_pointer: u64) -> io::Result<()> {
        let room = call.read_length(length_pointer)?;
        call.write(pointer, &self.0[..room.min(self.0.len())])?;
        call.write(length_pointer, &(self.0.len() as u32).to_ne_bytes())
    }

    fn field<const N: usize>(&self, offset: usize) -> Option<[u8; N]> {
        self.0.get(offset..)?.first_chunk().copied()
    }

    fn family(&self) -> Option<i32> {
        self.field(0).map(|family| u16::from_ne_bytes(family).into())
    }

    /// It disconnects a socket, or names the kernel.
    pub fn names_no_peer(&self) -> bool {
        self.family() == Some(libc::AF_UNSPEC)
            || (self.family() == Some(libc::AF_NETLINK)
                && self.0.iter().skip(2).all(|byte| *byte == 0))
    }

    pub fn internet(&self) -> Option<SocketAddr> {
        let port = u16::from_be_bytes(self.field(2)?);
        match self.family()? {
            libc::AF_INET => Some((self.field::<4>(4)?, port).into()),
            libc::AF_INET6 => {
                let scope = self.field(24).map_or(0, u32::from_ne_bytes);
                Some(SocketAddrV6::new(self.field::<16>(8)?.into(), port, 0, scope).into())
            }
            _ => None,
        }
    }

    pub fn unix(&self) -> Option<UnixName<'_>> {
        match self.0.get(2..).filter(|_| self.family() == Some(libc::AF_UNIX))? {
            [] => None,
            [0, name @ ..] => Some(UnixName::Abstract(name)),
            path => {
                let path = path.split(|byte| *byte == 0).next()?;
                Some(UnixName::Path(Path::new(OsStr::from_bytes(path))))
            }
        }
    }

    pub fn connect(&self, socket: &Socket) -> io::Result<()> {
        let (pointer, length) = (self.0.as_ptr().cast(), self.0.len() as _);
        // SAFETY: the kernel reads `length` bytes.
        checked(unsafe { libc::connect(socket.as_raw_fd(), pointer, length) }).map(drop)
    }

    pub fn bind(&self, socket: &Socket) -> io::Result<()> {
        let (pointer, length) = (self.0.as_ptr().cast(), self.0.len() as _);
        // SAFETY: the kernel reads `length` bytes.
        checked(unsafe { libc::bind(socket.as_raw_fd(), pointer, length) }).map(drop)
    }
}

impl From<SocketAddr> for Address {
    fn from(address: SocketAddr) -> Self {
        let (family, rest) = match address {
            SocketAddr::V4(address) => {
                (libc::AF_INET, [&address.ip().octets()[..], &[0; 8]].concat())
            }
            SocketAddr::V6(address) => {
                let scope = address.scope_id().to_ne_bytes();
                (libc::AF_INET6, [&[0; 4][..], &address.ip().octets(), &scope].concat())
            }
        };
        Self([&(family as u16).to_ne_bytes()[..], &address.port().to_be_bytes(), &rest].concat())
    }
}

impl From<&Path> for Address {
    fn from(path: &Path) -> Self {
        Self([&(libc::AF_UNIX as u16).to_ne_bytes()[..], path.as_os_str().as_bytes()].concat())
    }
}

/// One datagram and its sender. It never waits.
pub(super) fn receive(socket: &Socket, flags: i32) -> io::Result<(Vec<u8>, Address)> {
    let (mut data, mut sender) = (vec![0_u8; LONGEST_DATAGRAM], vec![0_u8; LONGEST]);
    let mut length = LONGEST as libc::socklen_t;
    let (fd, flags) = (socket.as_raw_fd(), flags | libc::MSG_DONTWAIT);
    let (into, from) = (data.as_mut_ptr().cast(), sender.as_mut_ptr().cast());
    // SAFETY: each buffer is as long as we say.
    let count = checked(unsafe { libc::recvfrom(fd, into, data.len(), flags, from, &mut length) })?;
    data.truncate(count as usize);
    sender.truncate(length as usize);
    Ok((data, Address(sender)))
}

/// Tells one socket from every other that is open.
pub(super) fn inode(socket: &Socket) -> io::Result<u64> {
    Ok(rustix::fs::fstat(socket)?.st_ino)
}
