//! Where events go: one file for each transport, the courier that retries for them, and the outlet
//! that feeds them all.

mod backlog;
mod courier;
mod dial;
mod expendable;
mod forward;
mod http;
mod link;
mod local;
mod outlet;
mod parcel;
mod tcp;
mod transport;

use dial::Dialer;
use expendable::Expendable;
use forward::Forward;
use http::Http;
use link::Link;
pub use outlet::Outlet;
use tcp::Tcp;

use crate::config::{Sink, SinkKind, WhenDown};

fn start(Sink { kind, when_down, .. }: &Sink, link: Link) -> Result<(), String> {
    match (kind.clone(), *when_down) {
        (SinkKind::Stdout, WhenDown::Wait) => local::start_stdout(link)?,
        (SinkKind::File { path }, WhenDown::Wait) => local::start_file(&path, link)?,
        (SinkKind::Stdout, when_down) => courier::start(Expendable::new(None)?, link, when_down),
        (SinkKind::File { path }, when_down) => courier::start(Expendable::new(Some(path))?, link, when_down),
        (SinkKind::Tcp(remote), when_down) => {
            courier::start(Tcp::new(Dialer::new(&remote)?, transport::pack_lines), link, when_down);
        }
        (SinkKind::Http(settings), when_down) => {
            courier::start(Http { dialer: Dialer::new(&settings.remote)?, settings }, link, when_down);
        }
        (SinkKind::Forward(settings), when_down) if settings.require_ack => {
            courier::start(Forward { dialer: Dialer::new(&settings.remote)?, settings }, link, when_down);
        }
        (SinkKind::Forward(settings), when_down) => {
            let dialer = Dialer::new(&settings.remote)?;
            courier::start(
                Tcp::new(dialer, move |backlog: &_| forward::pack(&settings, backlog)),
                link,
                when_down,
            );
        }
    }
    Ok(())
}
