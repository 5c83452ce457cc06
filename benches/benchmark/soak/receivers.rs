//! Receivers that crash, losing what they had read but not acknowledged, and restart.

use std::io::{BufRead, BufReader, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::Ordering;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;

use super::{SoakState, pause};
use crate::harness::Result;
use crate::requests::msgpack;

/// Reads one message. Gives the numbers of its events, and the answer to it.
type ReceiveFn = fn(&mut BufReader<&TcpStream>) -> Result<(Vec<u64>, Vec<u8>)>;

pub fn serve(port: u16, receive: ReceiveFn, state: &SoakState) {
    while !state.is_over.load(Ordering::Relaxed) {
        serve_until_crash(port, receive, state).expect("a receiver can listen on loopback");
        pause(0..3000);
    }
}

fn serve_until_crash(port: u16, receive: ReceiveFn, state: &SoakState) -> std::io::Result<()> {
    let listener = TcpListener::bind(("127.0.0.1", port))?;
    listener.set_nonblocking(true)?;
    let crash_at = Instant::now() + Duration::from_secs(fastrand::u64(5..30));
    let is_alive = || Instant::now() < crash_at || state.is_draining.load(Ordering::Relaxed);
    thread::scope(|threads| {
        let mut sockets = Vec::new();
        while is_alive() && !state.is_over.load(Ordering::Relaxed) {
            if let Ok((socket, _)) = listener.accept() {
                sockets.push(socket.try_clone()?);
                threads.spawn(move || {
                    let _ = handle_connection(&socket, receive, state);
                    socket.shutdown(Shutdown::Both)
                });
            }
            pause(10..20);
        }
        sockets.iter().for_each(|socket| _ = socket.shutdown(Shutdown::Both));
        Ok(())
    })
}

fn handle_connection(mut socket: &TcpStream, receive: ReceiveFn, state: &SoakState) -> Result {
    let mut input = BufReader::new(socket);
    loop {
        let (ids, answer) = receive(&mut input)?;
        if fastrand::u16(..500) == 0 {
            return Ok(());
        }
        state.tracker.record_arrivals(ids.into_iter());
        socket.write_all(&answer)?;
    }
}

pub fn http(input: &mut BufReader<&TcpStream>) -> Result<(Vec<u64>, Vec<u8>)> {
    let body = read_rest_of_http_message(input)?;
    let id = |line: &str| serde_json::from_str::<serde_json::Value>(line).ok()?["id"].as_u64();
    let ids = str::from_utf8(&body)?.lines().filter_map(id).collect();
    Ok((ids, b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n".to_vec()))
}

pub fn forward(input: &mut BufReader<&TcpStream>) -> Result<(Vec<u64>, Vec<u8>)> {
    let message = rmpv::decode::read_value(input)?;
    let entries = message[1].as_array().ok_or("not in Forward mode")?;
    let answer = msgpack(json!({"ack": message[2]["chunk"].as_str()}));
    Ok((entries.iter().filter_map(|entry| entry[1]["id"].as_u64()).collect(), answer))
}

/// Passes over the head, and returns the body.
pub fn read_rest_of_http_message(input: &mut impl BufRead) -> Result<Vec<u8>> {
    let mut body = Vec::new();
    loop {
        let line = input.by_ref().lines().next().ok_or("closed")??.to_lowercase();
        if let Some(length) = line.strip_prefix("content-length:") {
            body.resize(length.trim().parse()?, 0);
        } else if line.is_empty() {
            input.read_exact(&mut body)?;
            return Ok(body);
        }
    }
}
