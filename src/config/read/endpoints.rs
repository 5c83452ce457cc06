//! Reads sources and sinks.

use std::path::{Component, Path, PathBuf};

use super::delivery::{self, NETWORK_KEYS};
use super::ids::Ids;
use super::network::{forward_sink, http_sink, listen, remote};
use super::{Node, Result, api, lines, not_empty};
use crate::config::{Delivery, Sink, SinkKind, Source, SourceKind};
use crate::event::Decoding;

/// A type's name, the lists of keys that are particular to it, and how to read them.
type Type<Kind> = (&'static str, (&'static [&'static [&'static str]], fn(&Node) -> Result<Kind>));

const SOURCE_TYPES: &[Type<SourceKind>] = &[
    ("stdin", (&[], |_| Ok(SourceKind::Stdin))),
    ("file", (&[&["path"]], |node| Ok(SourceKind::File { path: path(node)? }))),
    ("tcp", (&[&["address", "tls"]], |node| listen(node).map(SourceKind::Tcp))),
    ("http", (&[&["address", "tls", "token"]], http_source)),
    ("forward", (&[&["address", "tls", "dedupe"]], forward_source)),
];

const SINK_KEYS: &[&str] = &["type", "id", "when_down"];
const SINK_TYPES: &[Type<SinkKind>] = &[
    ("stdout", (&[], |_| Ok(SinkKind::Stdout))),
    ("file", (&[&["path"]], |node| Ok(SinkKind::File { path: path(node)? }))),
    ("tcp", (&[&["address"], NETWORK_KEYS], |node| remote(node).map(SinkKind::Tcp))),
    ("http", (&[HTTP_SINK_KEYS, NETWORK_KEYS], |node| http_sink(node).map(SinkKind::Http))),
    ("forward", (&[FORWARD_SINK_KEYS, NETWORK_KEYS], |node| forward_sink(node).map(SinkKind::Forward))),
];
const HTTP_SINK_KEYS: &[&str] = &["url", "headers", "compression", "encoding"];
const FORWARD_SINK_KEYS: &[&str] = &["address", "tag", "require_ack", "retain_metadata"];

pub fn sources(root: &Node) -> Result<Vec<Source>> {
    let Some(list) = root.get("sources") else {
        return Ok(vec![Source { kind: SourceKind::Stdin, decoding: Decoding::default() }]);
    };
    let mut sources: Vec<Source> = Vec::new();
    for node in not_empty(&list, list.items()?)? {
        let kind = kind(&node, &[&["type"], lines::KEYS].concat(), SOURCE_TYPES)?;
        if kind == SourceKind::Stdin && sources.iter().any(|source| source.kind == kind) {
            return Err(node.error("stdin can be read only once; name it once"));
        }
        let decoding = lines::decoding(&node)?;
        sources.push(Source { kind, decoding });
    }
    Ok(sources)
}

/// The sinks, and the overflow sinks.
pub fn sinks(root: &Node, sources: &[Source]) -> Result<(Vec<Sink>, Vec<Sink>)> {
    let main = root.optional("sinks", |list| not_empty(list, list.items()?))?.unwrap_or_default();
    let overflow = root.list("overflow")?;
    let mut ids = Ids::reserve(main.iter().chain(&overflow))?;
    let mut sinks = Vec::new();
    if main.is_empty() {
        sinks.push(Sink {
            id: ids.of(root, "stdout")?,
            kind: SinkKind::Stdout,
            delivery: Delivery::default(),
        });
    }
    for (nodes, prefix) in [(&main, ""), (&overflow, "overflow-")] {
        for node in nodes {
            let kind = kind(node, SINK_KEYS, SINK_TYPES)?;
            if kind == SinkKind::Stdout && sinks.iter().any(|sink| sink.kind == kind) {
                return Err(node.error("stdout is a sink already, and two would mix their lines; use a file"));
            }
            if sources.iter().any(|source| feeds(&kind, &source.kind)) {
                return Err(node
                    .error("this is also a source, so its events would go round for ever; write elsewhere"));
            }
            let id = ids.of(node, &format!("{prefix}{}", super::type_name(node)?))?;
            sinks.push(Sink { id, delivery: delivery::read(node, &kind)?, kind });
        }
    }
    let overflow = sinks.split_off(sinks.len() - overflow.len());
    Ok((sinks, overflow))
}

fn kind<Kind>(node: &Node, shared_keys: &[&str], types: &[Type<Kind>]) -> Result<Kind> {
    let (keys, read) = node.required("type", "file")?.choice(types)?;
    node.allow_keys(&[shared_keys, &keys.concat()])?;
    read(node)
}

fn path(node: &Node) -> Result<PathBuf> {
    node.required("path", "app.log")?.named_file()
}

fn http_source(node: &Node) -> Result<SourceKind> {
    Ok(SourceKind::Http { listen: listen(node)?, token: api::token(node)? })
}

fn forward_source(node: &Node) -> Result<SourceKind> {
    if let Some(key) = lines::KEYS.iter().find_map(|key| node.get(key)) {
        return Err(key.error("a Forward record has its fields already; remove this key"));
    }
    let dedupe = node.optional("dedupe", Node::boolean)?.unwrap_or(false);
    Ok(SourceKind::Forward { listen: listen(node)?, dedupe })
}

/// Goes by what is written, since nothing is opened here.
fn feeds(sink: &SinkKind, source: &SourceKind) -> bool {
    fn parts(path: &Path) -> impl Iterator<Item = Component<'_>> {
        path.components().filter(|part| *part != Component::CurDir)
    }
    match (sink, source) {
        (SinkKind::File { path: written }, SourceKind::File { path: read }) => parts(written).eq(parts(read)),
        _ => sink.remote().zip(source.listen()).is_some_and(|(to, from)| to.address == from.address),
    }
}
