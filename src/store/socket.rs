//! The live socket: `live.sock` in the state folder, or a named pipe on Windows.

use super::Store;
use interprocess::local_socket::traits::{Listener as _, Stream as _};
use interprocess::local_socket::{self, GenericFilePath, ListenerOptions, Name, ToFsName};
use std::fs::{self, File, TryLockError};
use std::io;
#[cfg(unix)]
use std::os::fd::AsRawFd;
use std::path::PathBuf;

pub use interprocess::local_socket::Stream as Connection;

const SOCKET_FILE: &str = "live.sock";
const LOCK_FILE: &str = "live.lock";

pub struct Listener {
    socket: local_socket::Listener,
    /// Keeps other viewers from taking the socket.
    _lock: File,
}

impl Listener {
    pub fn accept(&self) -> io::Result<Connection> {
        self.socket.accept()
    }
}

impl Store {
    pub fn connect(&self) -> io::Result<Connection> {
        self.with_socket_name(Connection::connect)
    }

    /// Returns `None` if another viewer has the socket, or it is forwarded to one.
    pub fn listen(&self) -> io::Result<Option<Listener>> {
        let lock = File::options().append(true).read(true).create(true).open(self.root.join(LOCK_FILE))?;
        let is_locked = matches!(lock.try_lock(), Err(TryLockError::WouldBlock));
        if is_locked || self.connect().is_ok() {
            return Ok(None);
        }
        // An earlier viewer may have left its socket behind.
        let _ = fs::remove_file(self.socket_path());
        let socket = self.with_socket_name(bind)?;
        Ok(Some(Listener { socket, _lock: lock }))
    }

    fn socket_path(&self) -> PathBuf {
        self.root.join(SOCKET_FILE)
    }

    /// A socket's path must be short: under 104 bytes on macOS, and 108 on Linux.
    #[cfg(unix)]
    fn with_socket_name<T>(&self, use_name: impl FnOnce(Name<'_>) -> io::Result<T>) -> io::Result<T> {
        const PATH_LIMIT: usize = 100;
        let path = self.socket_path();
        if path.as_os_str().len() <= PATH_LIMIT {
            return use_name(path.to_fs_name::<GenericFilePath>()?);
        }
        if cfg!(target_os = "linux") {
            let folder = File::open(&self.root)?;
            let short_path = format!("/proc/self/fd/{}/{SOCKET_FILE}", folder.as_raw_fd());
            return use_name(short_path.to_fs_name::<GenericFilePath>()?);
        }
        self.through_link(use_name)
    }

    /// Reaches the socket through a link that lasts only for this call. `TMPDIR` is itself long on macOS.
    #[cfg(unix)]
    fn through_link<T>(&self, use_name: impl FnOnce(Name<'_>) -> io::Result<T>) -> io::Result<T> {
        let private_folder = tempfile::tempdir_in("/tmp")?;
        let link = private_folder.path().join("state");
        std::os::unix::fs::symlink(&self.root, &link)?;
        use_name(link.join(SOCKET_FILE).to_fs_name::<GenericFilePath>()?)
    }

    /// All users' pipes share one namespace, so the name holds what only this folder's owner can read.
    #[cfg(windows)]
    fn with_socket_name<T>(&self, use_name: impl FnOnce(Name<'_>) -> io::Result<T>) -> io::Result<T> {
        let origin = self.origin().ok_or(io::ErrorKind::NotFound)?;
        let pipe = format!(r"\\.\pipe\mcpsnoop-{}", &origin[..origin.len() / 2]);
        use_name(pipe.to_fs_name::<GenericFilePath>()?)
    }
}

fn bind(name: Name<'_>) -> io::Result<local_socket::Listener> {
    ListenerOptions::new().name(name).reclaim_name(false).create_sync()
}

#[cfg(all(unix, test))]
mod tests {
    use super::*;

    #[test]
    fn a_socket_with_a_long_path_is_reached_through_a_link() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::at(folder.path().join("long".repeat(40)));
        store.create().unwrap();
        let _listener = store.through_link(bind).unwrap();
        assert!(store.socket_path().exists());
        store.through_link(Connection::connect).unwrap();
    }
}
