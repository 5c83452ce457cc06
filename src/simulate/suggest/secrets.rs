//! Keeps the secrets that a pipeline file spells out from being copied into a suggested one.

use serde_json::Value;

use crate::config::TESTS_KEY;

/// The keys under these are the fields and values of logs, so one named `token` or `url` is no setting.
const LOG_DATA_KEYS: [&str; 2] = [TESTS_KEY, "processors"];
const SECRET_KEYS: [&str; 3] = ["token", "api_key", "api_keys"];
const URL_KEYS: [&str; 4] = ["url", "urls", "proxy", "store"];
/// Any other header may be a credential.
const PLAIN_HEADERS: [&str; 5] = ["accept", "content-encoding", "content-type", "host", "user-agent"];

/// Puts a variable in place of each secret, named after where it was. Returns a warning for each.
pub fn replace_with_variables(tree: &mut Value) -> Vec<String> {
    let mut warnings = Vec::new();
    visit(tree, &mut Vec::new(), &mut warnings);
    warnings
}

fn visit(value: &mut Value, path: &mut Vec<String>, warnings: &mut Vec<String>) {
    let children: Vec<_> = match value {
        Value::Object(entries) => entries.iter_mut().map(|(key, child)| (key.clone(), child)).collect(),
        Value::Array(items) => {
            items.iter_mut().enumerate().map(|(index, it)| (index.to_string(), it)).collect()
        }
        Value::String(_) | Value::Number(_) => {
            if may_be_secret(path, value.as_str().unwrap_or("0")) {
                let name = path.join("_").to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
                *value = format!("${{{name}}}").into();
                let key = path.join(".");
                warnings.push(format!(
                    "{key} may hold a secret, so the new file has ${{{name}}} there; set that variable"
                ));
            }
            return;
        }
        _ => return,
    };
    for (key, child) in children.into_iter().filter(|(key, _)| !LOG_DATA_KEYS.contains(&key.as_str())) {
        path.push(key);
        visit(child, path, warnings);
        path.pop();
    }
}

fn may_be_secret(path: &[String], text: &str) -> bool {
    let mut keys = path.iter().rev().map(String::as_str).filter(|key| key.parse::<usize>().is_err());
    match (keys.next().unwrap_or_default(), keys.next()) {
        (header, Some("headers")) => {
            !PLAIN_HEADERS.contains(&&*header.to_lowercase()) && is_spelled_out(text)
        }
        (key, _) if SECRET_KEYS.contains(&key) => is_spelled_out(text),
        (key, _) if URL_KEYS.contains(&key) => {
            let login =
                text.rsplit_once('@').map(|(start, _)| start.split_once("://").map_or(start, |it| it.1));
            let password = login.map(|login| login.split_once(':').map_or(login, |it| it.1));
            let parameters = text.split_once('?').into_iter().flat_map(|(_, query)| query.split('&'));
            let is_credential = |parameter: &&str| {
                let name = parameter.split('=').next().unwrap_or_default().to_lowercase();
                ["auth", "code", "key", "pass", "secret", "sig", "token"]
                    .iter()
                    .any(|word| name.contains(word))
            };
            password.into_iter().chain(parameters.filter(is_credential)).any(is_spelled_out)
        }
        _ => false,
    }
}

/// A variable's default is spelled out too.
fn is_spelled_out(text: &str) -> bool {
    let has_default = text.split(":-").skip(1).any(|default| !default.starts_with('}'));
    !text.is_empty() && (has_default || !text.replace("$$", "").contains("${"))
}
