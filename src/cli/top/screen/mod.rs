//! The live screen. Keys, signals and each worker's readings come from their own threads, through one channel.

mod bars;
mod chart;
mod detail;
mod grid;
mod layout;
mod session;
mod state;
mod style;
mod views;

use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;
use std::{io, thread};

use parking_lot::Mutex;
use ratatui::crossterm::event::{self, Event};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use self::session::Session;
use self::state::{Effect, State};
use super::flags::Sort;
use super::fleet::Fleet;
use super::poller::Poller;
use super::reading::{ReadError, Reading};

/// How often countdowns are drawn when nothing else happens.
const TICK: Duration = Duration::from_millis(500);

enum Message {
    Input(io::Result<Event>),
    Reading(usize, Box<Result<Reading, ReadError>>),
    Signal,
}

pub fn run(mut fleet: Fleet, sort: Sort) -> io::Result<()> {
    let ((sender, messages), mut state) = (channel(), State::new(sort));
    let request = Arc::new(Mutex::new(state.request()));
    let mut pollers = Vec::new();
    for (index, worker) in fleet.workers.iter().enumerate() {
        let sender = sender.clone();
        let report = move |outcome| _ = sender.send(Message::Reading(index, Box::new(outcome)));
        pollers.push(Poller::start(&worker.address, request.clone(), report)?);
    }
    forward_signals(sender.clone())?;
    let mut session = Session::open()?;
    forward_input(sender)?;
    loop {
        session.draw(|frame| layout::draw(frame, &fleet, &mut state))?;
        *request.lock() = state.request();
        for message in messages.recv_timeout(TICK).into_iter().chain(messages.try_iter()) {
            match message {
                Message::Reading(index, outcome) => fleet.update(index, *outcome),
                Message::Signal => return Ok(()),
                Message::Input(event) => match event?.as_key_press_event().map(|key| state.press(key)) {
                    Some(Effect::Quit) => return Ok(()),
                    Some(Effect::Read) => {
                        *request.lock() = state.request();
                        pollers.iter().for_each(Poller::wake);
                    }
                    Some(Effect::Draw) | None => {}
                },
            }
        }
    }
}

fn forward_signals(sender: Sender<Message>) -> io::Result<()> {
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
    let forward = move || signals.forever().try_for_each(|_| sender.send(Message::Signal).ok());
    thread::Builder::new().name("signals".into()).spawn(forward).map(drop)
}

fn forward_input(sender: Sender<Message>) -> io::Result<()> {
    let forward = move || while sender.send(Message::Input(event::read())).is_ok() {};
    thread::Builder::new().name("input".into()).spawn(forward).map(drop)
}
