//! A pseudo-terminal, for tests of what a person sees.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rustix::fs::{Mode, OFlags};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{ioctl_tiocsctty, setsid};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{OptionalActions, OutputModes, Winsize, tcgetattr, tcsetattr, tcsetwinsize};

use crate::harness::DEADLINE;

pub struct Pty {
    keyboard: File,
    /// The end that programs get.
    device: OwnedFd,
    output: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
}

impl Pty {
    /// 80 columns by 24 rows. It adds no CR to a newline, so its output is what was written.
    pub fn new() -> Self {
        let keyboard = File::from(openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap());
        fcntl_setfd(&keyboard, FdFlags::CLOEXEC).unwrap();
        grantpt(&keyboard).and_then(|()| unlockpt(&keyboard)).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let device = rustix::fs::open(ptsname(&keyboard, Vec::new()).unwrap(), flags, Mode::empty()).unwrap();
        let mut modes = tcgetattr(&device).unwrap();
        modes.output_modes -= OutputModes::OPOST;
        tcsetattr(&device, OptionalActions::Now, &modes).unwrap();

        let output = Arc::<Mutex<Vec<u8>>>::default();
        let (mut screen, written) = (keyboard.try_clone().unwrap(), output.clone());
        let reader = thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = screen.read(&mut buffer) {
                written.lock().unwrap().extend_from_slice(&buffer[..length]);
            }
        });
        let pty = Self { keyboard, device, output, reader };
        pty.resize(80, 24);
        pty
    }

    /// For a command's stdin, stdout or stderr.
    pub fn stdio(&self) -> Stdio {
        self.device.try_clone().unwrap().into()
    }

    /// Makes this the command's stdout, stderr and controlling terminal, so that Ctrl-C and a new size signal it.
    #[allow(unsafe_code)]
    pub fn attach<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        let device = self.device.try_clone().unwrap();
        command.stdout(self.stdio()).stderr(self.stdio()).env("TERM", "xterm").env_remove("NO_COLOR");
        // SAFETY: between fork and exec, it only makes two system calls.
        unsafe { command.pre_exec(move || Ok(setsid().and_then(|_| ioctl_tiocsctty(&device))?)) }
    }

    pub fn resize(&self, columns: u16, rows: u16) {
        let size = Winsize { ws_col: columns, ws_row: rows, ws_xpixel: 0, ws_ypixel: 0 };
        tcsetwinsize(&self.keyboard, size).unwrap();
    }

    pub fn press(&self, keys: &str) {
        (&self.keyboard).write_all(keys.as_bytes()).unwrap();
    }

    /// All that has been written so far, escape codes included.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&self.output.lock().unwrap()).into_owned()
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) {
        let start = Instant::now();
        while !self.output().contains(text) {
            assert!(start.elapsed() < DEADLINE, "timed out waiting for {text:?} in {:?}", self.output());
            thread::sleep(Duration::from_millis(5));
        }
    }

    /// The whole output. Its programs must have ended, and their `Command`s have been dropped.
    pub fn finish(self) -> String {
        drop(self.device);
        self.reader.join().unwrap();
        String::from_utf8_lossy(&self.output.lock().unwrap()).into_owned()
    }
}
