//! Reads a pipeline file from disk, with the variables of this process.

use std::env;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytes;

use crate::cli::error::{Result, SettingsError};
use crate::config::{ParseFile, PipelineFile};
use crate::fixed_limits::PIPELINE_FILE_BYTES;

pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(PIPELINE_FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|cause| SettingsError::Unreadable { path: path.into(), cause })?;
    if bytes.len() > PIPELINE_FILE_BYTES { Err(SettingsError::TooLarge(path.into())) } else { Ok(bytes) }
}

pub fn parse_file(path: &Path, bytes: &[u8]) -> Result<PipelineFile> {
    parse_file_with(path, bytes, PipelineFile::parse)
}

pub fn parse_file_with(path: &Path, bytes: &[u8], parse: ParseFile) -> Result<PipelineFile> {
    let mut decoded = Vec::new();
    DecodeReaderBytes::new(bytes)
        .read_to_end(&mut decoded)
        .map_err(|cause| SettingsError::Undecodable { path: path.into(), cause })?;
    let text = str::from_utf8(&decoded).map_err(|error| {
        let line = 1 + memchr::memchr_iter(b'\n', &decoded[..error.valid_up_to()]).count();
        SettingsError::NotUtf8 { path: path.into(), line }
    })?;
    Ok(parse(&path.to_string_lossy(), text, &variable)?)
}

pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok()
}
