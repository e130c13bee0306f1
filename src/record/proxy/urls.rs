//! Rewrites the server's URLs, which would lead a client past the proxy.

use crate::transport::Target;
use hyper::header::HeaderValue;
use hyper::http::uri::PathAndQuery;

/// Rewrites the URLs in the response to one request.
pub struct UrlRewriter {
    pub target: Target,
    /// The request's `Host`, which is the client's name for the proxy.
    pub proxy_host: Option<HeaderValue>,
    /// The path on the server, if it is not the one that the client asked for.
    pub upstream_path: Option<PathAndQuery>,
}

impl UrlRewriter {
    pub fn proxy_origin(&self) -> Option<String> {
        let host = self.proxy_host.as_ref()?.to_str().ok()?;
        Some(format!("http://{host}"))
    }

    /// The URL that leads to `url` through the proxy. `None` if `url` is to stay as it is.
    pub fn rewrite(&self, url: &str) -> Option<String> {
        if let Some(path) = self.target.strip_origin(url) {
            return Some(self.proxy_origin()? + path);
        }
        if !is_relative_path(url) {
            return None;
        }
        // The client would resolve it against the path that it asked for, and not the server's.
        let base = self.upstream_path.as_ref()?.path();
        let (folder, _) = base.rsplit_once('/')?;
        Some(format!("{folder}/{url}"))
    }
}

/// True for a URL such as `messages?id=1`, which has no scheme and does not start at the root.
fn is_relative_path(url: &str) -> bool {
    let first_segment = url.split_once(['/', '?']).map_or(url, |(first, _)| first);
    !url.starts_with(['/', '?', '#']) && !first_segment.contains(':')
}
