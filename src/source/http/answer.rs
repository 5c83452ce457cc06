//! The `http` source's responses: a status, a JSON body and the headers that go with them.

use hyper::header::{ALLOW, CONNECTION, CONTENT_TYPE, HeaderValue, RETRY_AFTER, WWW_AUTHENTICATE};
use hyper::{Response, StatusCode};
use serde_json::{Value, json};

pub struct Answer {
    status: StatusCode,
    body: Value,
}

impl Answer {
    pub fn ok(body: Value) -> Self {
        Self { status: StatusCode::OK, body }
    }

    pub fn error(status: StatusCode, error: impl ToString) -> Self {
        Self { status, body: json!({"error": error.to_string()}) }
    }

    pub fn into_response(self, is_last: bool) -> Response<String> {
        let status_header = match self.status {
            StatusCode::UNAUTHORIZED => Some((WWW_AUTHENTICATE, "Bearer")),
            StatusCode::METHOD_NOT_ALLOWED => Some((ALLOW, "GET, HEAD, POST, PUT")),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => Some((RETRY_AFTER, "1")),
            _ => None,
        };
        let headers = [
            Some((CONTENT_TYPE, "application/json")),
            status_header,
            is_last.then_some((CONNECTION, "close")),
        ];
        let mut response = Response::new(format!("{}\n", self.body));
        *response.status_mut() = self.status;
        response.headers_mut().extend(
            headers.into_iter().flatten().map(|(name, value)| (name, HeaderValue::from_static(value))),
        );
        response
    }
}
