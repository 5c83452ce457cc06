//! Asks the kernel how much of what was written to a socket the peer has yet to acknowledge.

use std::io;
use std::os::fd::AsRawFd;

use socket2::SockRef;
use tokio_util::either::Either;

use crate::sink::net::Socket;

/// A second descriptor for the socket, whose first one is busy reading and writing.
pub struct SendQueue(socket2::Socket);

impl SendQueue {
    pub fn of(socket: &Socket) -> io::Result<Self> {
        let stream = match socket {
            Either::Left(stream) => stream,
            Either::Right(tls) => tls.get_ref().0,
        };
        SockRef::from(stream).try_clone().map(Self)
    }

    /// In bytes, sent or not: `SIOCOUTQ` in tcp(7). It is 0 on a system that does not tell.
    #[allow(unsafe_code)]
    pub fn len(&self) -> u64 {
        let mut bytes: libc::c_int = 0;
        // SAFETY: the descriptor is open, and this request writes one `int` to the pointer.
        unsafe { libc::ioctl(self.0.as_raw_fd(), libc::TIOCOUTQ, &raw mut bytes) };
        bytes as u64
    }

    /// A reset that comes after the peer's close shows only here.
    pub fn take_error(&self) -> io::Result<()> {
        self.0.take_error()?.map_or(Ok(()), Err)
    }
}
