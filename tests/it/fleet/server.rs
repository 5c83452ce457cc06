//! A real `redis-server` on a free loopback port.

use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use redis::{Client, FromRedisValue};
use rustix::process::{Pid, Signal, kill_process};

use crate::harness::{Sandbox, wait_for};

pub struct Redis {
    pub port: u16,
    pub home: Sandbox,
    options: Vec<String>,
    child: Child,
}

pub fn free_port() -> u16 {
    // Below the range that the system hands out, so that nothing takes it while the server is down.
    let is_free = |port: &u16| TcpListener::bind(("127.0.0.1", *port)).is_ok();
    std::iter::repeat_with(|| fastrand::u16(10_000..22_000)).find(is_free).unwrap()
}

impl Redis {
    pub fn start(options: &[&str]) -> Self {
        let (port, home) = (free_port(), Sandbox::new());
        let options: Vec<_> = options.iter().map(ToString::to_string).collect();
        Self { child: spawn(port, &home, &options), port, home, options }
    }

    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    /// A command whose words are apart by spaces.
    #[track_caller]
    pub fn ask<T: FromRedisValue>(&self, command: &str) -> T {
        let mut connection = Client::open(self.url()).unwrap().get_connection().unwrap();
        redis::Cmd::new().arg(command.split(' ').collect::<Vec<_>>()).query(&mut connection).unwrap()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    /// It comes back empty.
    pub fn restart(&mut self) {
        self.kill();
        self.child = spawn(self.port, &self.home, &self.options);
    }
}

fn spawn(port: u16, home: &Sandbox, options: &[String]) -> Child {
    home.write("log", "");
    let mut command = Command::new("redis-server");
    command.args(["--bind", "127.0.0.1", "--save", "", "--logfile", "log", "--port", &port.to_string()]);
    let child = command.args(options).current_dir(home.path("")).stdout(Stdio::null()).spawn();
    let child = child.expect("redis-server must be on the PATH");
    wait_for("Redis to start", || home.read("log").contains("Ready to accept").then_some(()));
    child
}

impl Drop for Redis {
    fn drop(&mut self) {
        self.kill();
    }
}
