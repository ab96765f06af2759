"""A real Slurm with one node, on loopback, that belongs to the caller."""

import contextlib
import getpass
import os
import socket
import subprocess

from . import run, wait_until

CONFIGURATION = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={home}/munge.socket
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SlurmdParameters=config_overrides
KillWait=2
NodeName=node NodeHostname={host} NodeAddr=127.0.0.1 CPUs=8
PartitionName=all Nodes=node Default=YES OverSubscribe=FORCE
"""


def free_ports(count):
    with contextlib.ExitStack() as held:
        servers = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in servers]


@contextlib.contextmanager
def daemon(home, env, *command):
    with open(home / f"{os.path.basename(command[0])}.log", "w") as log:
        process = subprocess.Popen(command, env={**os.environ, **env}, stdout=log, stderr=log)
    try:
        yield
    finally:
        process.terminate()
        process.wait()


@contextlib.contextmanager
def cluster(home):
    """Yields the environment in which Slurm's commands use it."""
    env = {"SLURM_CONF": str(home / "slurm.conf")}
    host = socket.gethostname().split(".")[0]
    (home / "slurm.conf").write_text(
        CONFIGURATION.format(home=home, host=host, user=getpass.getuser(), ports=free_ports(2))
    )
    (home / "spool").mkdir()
    run("/usr/sbin/mungekey", "--create", "--keyfile", home / "munge.key")
    munge = [f"--{name}-file={home}/munge.{name}" for name in ("key", "pid", "seed")]
    munge += [f"--socket={home}/munge.socket", "--foreground", "--force"]

    def says(*command):
        return run(*command, "--noheader", env=env, check=False).stdout.strip()

    with contextlib.ExitStack() as daemons:
        daemons.enter_context(daemon(home, env, "/usr/sbin/munged", *munge))
        wait_until((home / "munge.socket").exists, "munge")
        daemons.enter_context(daemon(home, env, "/usr/sbin/slurmctld", "-D"))
        daemons.enter_context(daemon(home, env, "/usr/sbin/slurmd", "-D", "-N", "node"))
        wait_until(lambda: says("sinfo", "--format=%t") == "idle", f"the node; see {home}")
        try:
            yield env
        finally:
            run("scancel", "--partition=all", env=env)
            wait_until(lambda: not says("squeue"), "the jobs to end")
