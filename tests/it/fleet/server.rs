//! A real `redis-server` on a free loopback port, or the server that `LOGWEIR_TEST_REDIS` names.

use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use redis::{Client, FromRedisValue, RedisResult};
use rustix::process::{Pid, Signal, kill_process};

use crate::harness::{Sandbox, wait_for};

const CONFIG: &str = "redis.conf";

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
        home.write(CONFIG, "save ''\nrepl-diskless-sync-delay 0");
        let options: Vec<_> = options.iter().map(ToString::to_string).collect();
        Self { child: spawn(port, &home, &options), port, home, options }
    }

    /// A sentinel with these lines in its file.
    pub fn sentinel(lines: &[String]) -> Self {
        let (port, home, options) = (free_port(), Sandbox::new(), vec!["--sentinel".to_owned()]);
        home.write(CONFIG, lines.join("\n"));
        Self { child: spawn(port, &home, &options), port, home, options }
    }

    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    pub fn url(&self) -> String {
        format!("redis://{}", self.address())
    }

    /// A command whose words are apart by spaces.
    #[track_caller]
    pub fn ask<T: FromRedisValue>(&self, command: &str) -> T {
        self.try_ask(command).unwrap()
    }

    pub fn try_ask<T: FromRedisValue>(&self, command: &str) -> RedisResult<T> {
        let mut connection = Client::open(self.url())?.get_connection()?;
        redis::Cmd::new().arg(command.split(' ').collect::<Vec<_>>()).query(&mut connection)
    }

    #[track_caller]
    pub fn wait_for_answer(&self, command: &str, words: &str) {
        // A sentinel disconnects the clients of a server that it reconfigures.
        wait_for(words, || self.try_ask::<String>(command).ok().filter(|answer| answer.contains(words)));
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
    let program = std::env::var("LOGWEIR_TEST_REDIS").unwrap_or("redis-server".into());
    let mut command = Command::new(&program);
    command.args([CONFIG, "--bind", "127.0.0.1", "--logfile", "log", "--port", &port.to_string()]);
    let child = command.args(options).current_dir(home.path("")).stdout(Stdio::null()).spawn();
    let child = child.unwrap_or_else(|error| panic!("{program} must be on the PATH: {error}"));
    let is_ready = |log: &String| log.contains("Ready to accept") || log.contains("+monitor");
    wait_for("Redis to start", || Some(home.read("log")).filter(is_ready));
    child
}

impl Drop for Redis {
    fn drop(&mut self) {
        self.kill();
    }
}
