"""MPI launchers, set to stay on this machine."""

OPEN_MPI = ["--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader"]
LAUNCHERS = {
    "openmpi": ["mpirun.openmpi", *OPEN_MPI, "--mca", "oob_tcp_if_include", "lo"],
    "mpich": ["mpirun.mpich", "-launcher", "fork", "-iface", "lo", "-genv", "UCX_TLS", "self,sm"],
}
