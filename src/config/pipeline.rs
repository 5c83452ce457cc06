//! A pipeline's settings, validated and with every default filled in.

use std::path::PathBuf;
use std::time::Duration;

use super::{Api, Delivery, ForwardSink, HttpSink, Listen, ProcessorConfig, Remote, StoreUrl, Token};
use crate::event::{Decoding, Path};
use crate::query::Syntax;

#[derive(Clone, Debug, PartialEq)]
pub struct Pipeline {
    pub sources: Vec<Source>,
    /// In order, each with an id of its own.
    pub processors: Vec<ProcessorConfig>,
    pub sinks: Vec<Sink>,
    pub overflow: Vec<Sink>,
    pub event_fields: EventFields,
    pub max_line_bytes: usize,
    pub syntax: Syntax,
    pub shutdown_timeout: Duration,
    /// `None` stands for the user's state directory.
    pub data_dir: Option<PathBuf>,
    pub store: Option<StoreUrl>,
    pub flow_control: FlowControl,
    pub api: Option<Api>,
}

/// How many runs, which are connections or requests, the worker takes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FlowControl {
    pub launch_threshold: usize,
    pub runs_threshold: usize,
    pub backlog: usize,
    pub launch_timeout: Duration,
}

impl Default for FlowControl {
    fn default() -> Self {
        let launch_timeout = Duration::from_secs(30);
        Self { launch_threshold: 1_000, runs_threshold: 10_000, backlog: 100_000, launch_timeout }
    }
}

impl Pipeline {
    /// Takes from a reloaded `file` the tokens, and where and with which headers each `http` sink sends.
    pub fn take_credentials(&mut self, file: &Self) {
        for (source, new) in self.sources.iter_mut().zip(&file.sources) {
            if let (SourceKind::Http { listen, token }, SourceKind::Http { listen: same, token: new }) =
                (&mut source.kind, &new.kind)
                && listen.address == same.address
            {
                rotate(token, new);
            }
        }
        if let Some((api, new)) = self.api.as_mut().zip(file.api.as_ref()) {
            rotate(&mut api.token, &new.token);
        }
        for sink in self.sinks.iter_mut().chain(&mut self.overflow) {
            let new = file.sink(&sink.id).map(|new| &new.kind);
            if let (SinkKind::Http(http), Some(SinkKind::Http(new))) = (&mut sink.kind, new) {
                (http.remote, http.request) = (new.remote.clone(), new.request.clone());
            }
        }
    }

    /// The keys that `other` sets differently, of those that a running worker cannot change.
    pub fn fixed_keys_that_differ(&self, other: &Self) -> Vec<&'static str> {
        // Taken apart in full, so that a new setting cannot be forgotten here.
        let Self {
            sources,
            sinks,
            overflow,
            event_fields,
            max_line_bytes,
            shutdown_timeout,
            data_dir,
            store,
            api,
            processors: _,
            syntax: _,
            flow_control: _,
        } = other;
        let EventFields { message_fields, clock, time_fields, time_format } = event_fields;
        let listener = |api: &Option<Api>| api.clone().map(|api| (api.address, api.token));
        let keys = [
            ("sources", *sources != self.sources),
            ("sinks", *sinks != self.sinks),
            ("overflow", *overflow != self.overflow),
            ("message_field", *message_fields != self.event_fields.message_fields),
            ("clock", *clock != self.event_fields.clock),
            ("time_field", *time_fields != self.event_fields.time_fields),
            ("time_format", *time_format != self.event_fields.time_format),
            ("max_line_bytes", *max_line_bytes != self.max_line_bytes),
            ("shutdown_timeout", *shutdown_timeout != self.shutdown_timeout),
            ("data_dir", *data_dir != self.data_dir),
            ("store", *store != self.store),
            ("api", listener(api) != listener(&self.api)),
        ];
        keys.into_iter().filter_map(|(key, differs)| differs.then_some(key)).collect()
    }

    /// The overflow sinks too.
    pub fn all_sinks(&self) -> impl Iterator<Item = &Sink> {
        self.sinks.iter().chain(&self.overflow)
    }

    pub fn sink(&self, id: &str) -> Option<&Sink> {
        self.all_sinks().find(|sink| sink.id == id)
    }

    pub fn has_listener(&self) -> bool {
        self.sources.iter().any(|source| source.kind.listen().is_some())
    }
}

/// Adding or removing a token takes a restart, so that a half-edited file cannot open or shut the door.
fn rotate(token: &mut Option<Token>, new: &Option<Token>) {
    if token.is_some() && new.is_some() {
        token.clone_from(new);
    }
}

/// Where an event keeps its message and its time.
#[derive(Clone, Debug, PartialEq)]
pub struct EventFields {
    pub message_fields: Vec<Path>,
    pub clock: Clock,
    pub time_fields: Vec<Path>,
    /// A strftime pattern, for times that do not read as they are.
    pub time_format: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    Arrival,
    Event,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    pub kind: SourceKind,
    pub decoding: Decoding,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SourceKind {
    Stdin,
    File { path: PathBuf },
    Tcp(Listen),
    Http { listen: Listen, token: Option<Token> },
    Forward { listen: Listen, dedupe: bool },
}

impl SourceKind {
    pub fn token(&self) -> Option<&Token> {
        if let Self::Http { token, .. } = self { token.as_ref() } else { None }
    }

    pub fn listen(&self) -> Option<&Listen> {
        match self {
            Self::Stdin | Self::File { .. } => None,
            Self::Tcp(listen) | Self::Http { listen, .. } | Self::Forward { listen, .. } => Some(listen),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Sink {
    /// Unique among sinks and overflow sinks.
    pub id: String,
    pub kind: SinkKind,
    pub delivery: Delivery,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SinkKind {
    Stdout,
    File { path: PathBuf },
    Tcp(Remote),
    Http(HttpSink),
    Forward(ForwardSink),
}

impl SinkKind {
    pub fn remote(&self) -> Option<&Remote> {
        match self {
            Self::Stdout | Self::File { .. } => None,
            Self::Tcp(remote)
            | Self::Http(HttpSink { remote, .. })
            | Self::Forward(ForwardSink { remote, .. }) => Some(remote),
        }
    }
}
