//! A pseudo-terminal, for tests of what a person sees.

use std::fs::File;
use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use regex::Regex;
use rustix::fs::{Mode, OFlags};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{ioctl_tiocsctty, setsid};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{
    LocalModes, OptionalActions, OutputModes, Winsize, tcgetattr, tcsetattr, tcsetwinsize,
};

use crate::harness::DEADLINE;

pub struct Pty {
    keyboard: File,
    /// The end that programs get.
    device: OwnedFd,
    output: Arc<Mutex<Vec<u8>>>,
    emulator: Arc<Mutex<vt100::Parser>>,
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
        let emulator = Arc::<Mutex<vt100::Parser>>::default();
        let (mut screen, written, shown) = (keyboard.try_clone().unwrap(), output.clone(), emulator.clone());
        let reader = thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = screen.read(&mut buffer) {
                shown.lock().unwrap().process(&buffer[..length]);
                written.lock().unwrap().extend_from_slice(&buffer[..length]);
            }
        });
        let pty = Self { keyboard, device, output, emulator, reader };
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
        let [height, width] = [rows, columns].map(|length| NonZeroU16::new(length).unwrap());
        self.emulator.lock().unwrap().screen_mut().set_size(height, width);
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

    /// What a person would see now.
    pub fn screen(&self) -> vt100::Screen {
        self.emulator.lock().unwrap().screen().clone()
    }

    /// The screen's rows, each with single spaces between its words.
    pub fn words(&self) -> String {
        let (screen, words) =
            (self.screen(), |row: String| row.split_whitespace().collect::<Vec<_>>().join(" "));
        screen.rows(0, u16::MAX).map(|row| words(row) + "\n").collect()
    }

    /// Waits until [`Self::words`] matches the regular expression, in which `^` and `$` stand for a row's ends.
    #[track_caller]
    pub fn wait_for_screen(&self, pattern: &str) {
        let (start, regex) = (Instant::now(), Regex::new(&format!("(?m){pattern}")).unwrap());
        while !regex.is_match(&self.words()) {
            assert!(start.elapsed() < DEADLINE, "timed out waiting for {pattern} in\n{}", self.words());
            thread::sleep(Duration::from_millis(20));
        }
    }

    /// Whether it is as a shell expects it: echoing, by lines, on the main screen and with a cursor.
    pub fn is_restored(&self) -> bool {
        let (modes, screen) = (tcgetattr(&self.device).unwrap().local_modes, self.screen());
        modes.contains(LocalModes::ECHO | LocalModes::ICANON | LocalModes::ISIG)
            && !screen.alternate_screen()
            && !screen.hide_cursor()
    }

    /// The whole output. Its programs must have ended, and their `Command`s have been dropped.
    pub fn finish(self) -> String {
        drop(self.device);
        self.reader.join().unwrap();
        String::from_utf8_lossy(&self.output.lock().unwrap()).into_owned()
    }
}
