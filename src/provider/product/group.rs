//! A child process that cannot outlive caseload, and nor can those that it starts.

use std::io;
use std::process::Stdio;

use tokio::process::{Child, Command};

pub(super) struct Group {
    pub child: Child,
    /// A shell that kills the group when its input closes, which happens even if caseload is killed outright.
    /// Windows has none, and there only the child itself is killed.
    watchdog: Option<Child>,
}

impl Group {
    /// A group of its own also keeps Ctrl-C from the child, so that the calls in flight can finish.
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        let watchdog = watch_over(&mut command)?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Ok(Self { child: command.kill_on_drop(true).spawn()?, watchdog })
    }

    pub async fn kill(mut self) {
        // Both fail only if the process has ended already.
        let _ = self.child.kill().await;
        if let Some(mut watchdog) = self.watchdog {
            // Waiting closes its input.
            let _ = watchdog.wait().await;
        }
    }
}

#[cfg(unix)]
fn watch_over(command: &mut Command) -> io::Result<Option<Child>> {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", "trap '' HUP INT TERM; read line; kill -s KILL 0"]).env_clear().process_group(0);
    let watchdog = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    command.process_group(watchdog.id().unwrap_or_default() as i32);
    Ok(Some(watchdog))
}

#[cfg(not(unix))]
fn watch_over(_: &mut Command) -> io::Result<Option<Child>> {
    Ok(None)
}
