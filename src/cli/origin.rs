//! The pipeline file as a reload sees it: with the same flags over it as at the start.

use std::path::PathBuf;
use std::sync::Arc;

use super::args::RunFlags;
use super::flags::PipelineFlags;
use super::{resolve, warn_about};
use crate::daemon::{Content, Origin, Reload, ReloadError, Reloader};

struct FlagsAndFile {
    flags: PipelineFlags,
    path: PathBuf,
}

/// Call this before the file is first read, so that a change in between is not missed.
pub fn reloader(flags: &RunFlags) -> Option<Reloader> {
    let origin = FlagsAndFile { path: flags.pipeline.config.clone()?, flags: flags.pipeline.clone() };
    Some(Reloader { watched: flags.watch_config.then(|| origin.read()), origin: Arc::new(origin) })
}

impl Origin for FlagsAndFile {
    fn read(&self) -> Content {
        if self.path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return Err(format!("{} is not a regular file, so it cannot be read again", self.path.display()));
        }
        resolve::read_file(&self.path).map_err(|error| error.to_string())
    }

    fn parse(&self, content: Vec<u8>) -> Reload {
        resolve::pipeline_with(&self.flags, |_| Ok(content))
            .inspect(warn_about)
            .map_err(|error| ReloadError::File(error.to_string()))
    }
}
