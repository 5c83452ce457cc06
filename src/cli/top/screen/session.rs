//! Takes over the terminal, and gives it back however the program ends.

use std::io::{self, stdout};
use std::mem::ManuallyDrop;
use std::{env, panic, process};

use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::cursor::Show;
use ratatui::crossterm::execute;
use ratatui::crossterm::terminal::{
    EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode,
};
use ratatui::style::Color;
use ratatui::{DefaultTerminal, Frame, Terminal};

/// What Rust exits with after a panic.
const EXIT_PANIC: i32 = 101;

pub struct Session {
    /// Never dropped, since ratatui then panics if the terminal has gone.
    terminal: ManuallyDrop<DefaultTerminal>,
    has_color: bool,
}

impl Session {
    pub fn open() -> io::Result<Self> {
        let terminal = ManuallyDrop::new(Terminal::new(CrosstermBackend::new(stdout()))?);
        enable_raw_mode()?;
        let session = Self { terminal, has_color: env::var_os("NO_COLOR").is_none_or(|it| it.is_empty()) };
        let report = panic::take_hook();
        // A panic in any thread ends the program, and the lock keeps the main one from drawing meanwhile.
        panic::set_hook(Box::new(move |info| {
            let _lock = stdout().lock();
            restore();
            report(info);
            process::exit(EXIT_PANIC);
        }));
        execute!(stdout(), EnterAlternateScreen)?;
        Ok(session)
    }

    pub fn draw(&mut self, draw: impl FnOnce(&mut Frame)) -> io::Result<()> {
        let drawn = self.terminal.draw(|frame| {
            draw(frame);
            if !self.has_color {
                frame.buffer_mut().content.iter_mut().for_each(|cell| cell.fg = Color::Reset);
            }
        });
        drawn.map(drop)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        restore();
    }
}

/// It can only fail if the terminal has gone.
fn restore() {
    let _ = disable_raw_mode();
    let _ = execute!(stdout(), LeaveAlternateScreen, Show);
}
