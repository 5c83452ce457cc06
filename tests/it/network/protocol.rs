//! What lets one test run on both protocols that have acknowledgements.

use std::io::Read;
use std::ops::Range;

use super::{fluent, web};
use crate::harness::{Collector, events};

#[derive(Clone, Copy)]
pub enum Protocol {
    Http,
    Forward,
}

pub const PROTOCOLS: [Protocol; 2] = [Protocol::Http, Protocol::Forward];

impl Protocol {
    pub fn name(self) -> &'static str {
        match self {
            Self::Http => "http",
            Self::Forward => "forward",
        }
    }

    pub fn source(self, port: u16) -> String {
        format!("sources: [{{type: {}, address: '127.0.0.1:{port}'}}]\n", self.name())
    }

    /// Without its braces, so that keys can be added.
    pub fn sink(self, address: &str) -> String {
        match self {
            Self::Http => format!("type: http, url: 'http://{address}'"),
            Self::Forward => format!("type: forward, address: '{address}'"),
        }
    }

    /// Each event is followed by one of the service `noisy`.
    pub fn request(self, numbers: Range<usize>) -> Vec<u8> {
        let pairs = numbers.flat_map(|n| [("api", n..n + 1), ("noisy", n..n + 1)]);
        match self {
            Self::Http => web::request("", pairs.map(|(service, n)| events(service, n)).collect::<String>()),
            Self::Forward => {
                fluent::chunk("id", pairs.flat_map(|(service, n)| fluent::entries(service, n)).collect())
            }
        }
    }

    pub fn is_acknowledged(self, sender: &mut impl Read) -> bool {
        match self {
            Self::Http => web::read(sender).is_ok_and(|reply| reply.start.contains("200")),
            Self::Forward => rmpv::decode::read_value(sender).is_ok_and(|ack| ack["ack"] == "id".into()),
        }
    }

    /// Takes a message, and gives the call that acknowledges it.
    pub fn take(self, collector: &Collector) -> Box<dyn FnOnce()> {
        let mut receiver = collector.accept();
        match self {
            Self::Http => {
                web::read(&mut receiver).unwrap();
                Box::new(move || web::answer(&mut receiver, 200, ""))
            }
            Self::Forward => {
                let message = fluent::read(&mut receiver);
                Box::new(move || fluent::acknowledge(&mut receiver, &message))
            }
        }
    }
}
