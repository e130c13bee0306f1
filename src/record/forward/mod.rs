//! The forward proxy of `run`. It records the MCP servers among all that a client connects to.
//!
//! ```text
//! listener ─ CONNECT ► tunnel ─ a host that is not watched ► bytes are copied, unread
//!    │                   └───── TLS is opened ► relay ► upstream
//!    └────── plain HTTP ──────────────────────►   └───► sessions (sort, record, learn)
//! ```
//!
//! Whatever keeps it from recording a connection, it leaves that to a tunnel, and notes why in the `log`.

mod authority;
mod context;
mod environment;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod handshake;
mod listener;
mod log;
mod relay;
mod sessions;
mod tunnel;
mod upstream;

pub use log::{HostLog, Log, Obstacle};
pub use sessions::Recorded;

use super::recording::Recording;
use super::shim::{self, Supervisor};
use crate::launch;
use crate::traffic::Sorter;
use crate::transport::client::Pool;
use crate::transport::dial::Dialer;
use crate::transport::{self, trust};
use anyhow::{Context as _, Result};
use authority::Authority;
use context::Context;
use environment::{Environment, UsersTrust};
use listener::Listener;
use mcpcap::{Exit, Process};
use sessions::Sessions;
use std::ffi::{OsStr, OsString};
use std::net::Ipv4Addr;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::runtime::{Builder, Runtime};

/// How long the connections of a client that has ended get to close.
const CLOSE_TIMEOUT: Duration = Duration::from_millis(200);
const POLL_INTERVAL: Duration = Duration::from_millis(2);

pub struct Proxy {
    runtime: Runtime,
    context: Arc<Context>,
    environment: Environment,
}

/// How the client ended, and what the proxy has seen of it.
pub struct Outcome {
    pub exit: Exit,
    pub sessions: Vec<Recorded>,
    pub log: Log,
}

impl Proxy {
    /// `watches_loopback` is true if one of the sorter's hosts is this machine. Call this before
    /// any thread is started.
    pub fn start(
        sorter: Sorter,
        watches_loopback: bool,
        recording: Recording,
        ca_file: Option<&Path>,
    ) -> Result<Self> {
        let users_trust = UsersTrust::read();
        let given_roots = trust::given_roots(ca_file)?;
        let authority = Authority::new().context("cannot make a certificate")?;
        // A thread waits while a recorder is behind. The other then carries the model's traffic.
        let runtime = Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
        let socket = runtime
            .block_on(async { transport::listen::bind_socket((Ipv4Addr::LOCALHOST, 0).into()) })
            .context("cannot listen on loopback")?;
        let listener = Listener::new(socket)?;

        let client_roots = [given_roots.as_slice(), &[authority.certificate()]].concat();
        let environment = Environment::new(&listener.url()?, watches_loopback, &client_roots, &users_trust)
            .context("cannot write the certificate for the client")?;
        let own_roots = [given_roots, users_trust.into_usable_roots()].concat();
        let dialer = Dialer::new(trust::client_config(own_roots)?);
        let context = Arc::new(Context {
            authority,
            pool: Pool::new(dialer.clone()),
            dialer,
            sessions: Sessions::new(sorter, recording, environment::model_hosts()),
            log: Default::default(),
        });
        runtime.spawn(listener.serve(Arc::clone(&context)));
        Ok(Self { runtime, context, environment })
    }

    /// Runs the client in our terminal until it ends, and then closes the sessions.
    pub fn run(self, program: &OsStr, arguments: &[OsString]) -> Result<Outcome> {
        let mut supervisor = Supervisor::install()?;
        let mut command = shim::client_command(&shim::Launch::here(program, arguments, shim::Origin::Typed));
        command.envs(self.environment.variables.iter().cloned());
        supervisor.prepare(&mut command);
        let exit = match command.spawn() {
            Ok(mut client) => {
                let name = launch::file_name(&program.to_string_lossy()).to_owned();
                self.context.sessions.client.get_or_init(|| Process::new(client.id(), name));
                // Only now, so that the client keeps the limit that it would have had.
                #[cfg(unix)]
                transport::listen::raise_open_file_limit();
                shim::exit_of(supervisor.wait_in_foreground(&mut client)?)
            }
            Err(error) => {
                let (code, reason) = shim::why_not_started(program, &error);
                Exit::NotStarted { code, reason }
            }
        };
        Ok(self.stop(exit))
    }

    fn stop(self, exit: Exit) -> Outcome {
        // The listener and each connection hold the context too.
        let has_connections = || Arc::strong_count(&self.context) > 2;
        let began = Instant::now();
        while has_connections() && began.elapsed() < CLOSE_TIMEOUT {
            std::thread::sleep(POLL_INTERVAL);
        }
        self.context.sessions.stop_streams();
        // This drops the tasks, whose taps record the end of their streams.
        self.runtime.shutdown_timeout(CLOSE_TIMEOUT);
        let mut log = std::mem::take(&mut *self.context.log());
        for origin in log.unread.clone() {
            if origin.is_tls && self.context.sessions.watches(&origin) {
                log.host(&origin.host, origin.port).obstacle.get_or_insert(Obstacle::ConnectedEarly);
            }
        }
        Outcome { exit, sessions: self.context.sessions.finish(), log }
    }
}
