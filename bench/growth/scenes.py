"""What bench/growth/run times. Scripts are bash, with the size in $N and the user's id in $ME.

Any row can run alone: one that changes its scene prepares it before, or restores it after.
"""

from dataclasses import dataclass


@dataclass
class Row:
    feature: str
    interface: str
    script: str
    before: str = ""
    after: str = ""


@dataclass
class Scene:
    name: str
    size: int
    unit: str
    cluster: str  # Options of `hpcsched up`.
    setup: str
    rows: list[Row]


FUNCTIONS = r"""
await() { until "$@"; do sleep 0.02; done; }
is_empty() { [[ -z $(squeue -h -o %i "$@") ]]; }
has_lines() { (($("${@:2}" | wc -l) >= $1)); }
job() { sbatch --parsable "$@" --wrap true; }
# jobs COUNT OPTION...: their ids, in order.
jobs() { seq "$1" | xargs -P2 -I{} sbatch --parsable "${@:2}" --wrap true | sort -n; }
# rest METHOD API/PATH [BODY]. With a range in brackets in the path, it is sent once for each.
rest() {
  curl -fsS --unix-socket rest -H @token -X "$1" ${3:+--json "$3"} \
    "http://localhost/${2%%/*}/v0.0.44/${2#*/}"
}
cluster() { sacctmgr -nP show cluster format=cluster; }
shuffled() { shuf --random-source=<(seq 1000000); }
# A held array of that many elements, each a record of its own, which are cancelled.
cancelled_array() {
  local array
  array=$(job -H --array "1-$1")
  seq -f "${array}_%.0f" "$1" | xargs scancel
  echo "$array"
}
"""


def three(feature: str, command: str, library: str, rest: str, before: str = "",
          after: str = "") -> list[Row]:
    """An interface that lacks the feature has no script."""
    scripts = {"command": command, "library": library and f"library_calls {library}", "rest": rest}
    return [Row(feature, interface, script, before, after)
            for interface, script in scripts.items() if script]


def command(feature: str, script: str, before: str = "", after: str = "") -> list[Row]:
    return [Row(feature, "command", script, before, after)]


LARGE = "--set MaxJobCount=10000000 --set MaxArraySize=4000001"
PENDING = "squeue -h -t PD -o %i"
REFILL = f"fill_queue $((N - $({PENDING} | wc -l))); {PENDING} | sort -n >ids"
REST_JOB = ("""'{"job": {"script": "#!/bin/sh", "name": "new", "environment": ["A=1"],"""
            """ "current_working_directory": "/"}}'""")
REST_RANGE = 'slurm/job/[$(head -1 ids)-$(sed -n "$((N / 50))p" ids)]'

QUEUE = Scene(
    "queue", 5000, "waiting jobs; a row of single requests sends a fiftieth as many",
    f"--nodes 8 --accounting --set PriorityType=priority/multifactor {LARGE}"
    " --set 'PartitionName=spare Nodes=n[1-8]'"
    " --set 'PartitionName=timed Nodes=n[1-8] Default=YES DefaultTime=10'",
    f"sbatch -Q -N8 --exclusive -t 60 --wrap 'sleep 3600'; {REFILL}",
    three("list", "squeue", "jobs", "rest GET slurm/jobs")
    + command("list-json", "squeue --json")
    + command("show", "scontrol show job")
    + command("priorities", "sprio")
    + command("statistics", "sdiag")
    + three("history", "sacct", "history", "rest GET slurmdb/jobs")
    + three("why", 'hpcsched why "$(tail -1 ids)"', 'why "$(tail -1 ids)"', "")
    + command("test-only", "sbatch --test-only --wrap true")
    + three("submit", "jobs $((N / 50)) -J new", "submit $((N / 50))",
            f'rest POST "slurm/job/submit#[1-$((N / 50))]" {REST_JOB}', after="scancel -n new")
    + three("hold", "xargs scontrol hold <ids", "hold", "", after="xargs scontrol release <ids")
    + three("release", "xargs scontrol release <ids", "release", "",
            before="xargs scontrol hold <ids")
    + three("update", """xargs -n 10000 <ids | tr ' ' , |
                         xargs -I{} scontrol update JobId={} TimeLimit=30""", "update",
            f"""rest POST "{REST_RANGE}" '{{"comment": "new"}}'""")
    + three("top", 'scontrol top "$(tail -1 ids)"', 'top "$(tail -2 ids | head -1)"', "")
    + three("reconfigure", "scontrol reconfigure", "", "rest GET slurm/reconfigure")
    + three("partition", "scontrol update PartitionName=spare MaxTime=50", "partition spare", "")
    + command("reservation", "scontrol create reservation Start=now+1day Duration=5 Nodes=n1"
              ' Users="$(id -un)"')
    + command("add-user", "sacctmgr -i add user newcomer account=root")
    + command("modify-qos", "sacctmgr -i modify qos normal set MaxJobs=100")
    + three("cancel", "scancel -t PD -u $ME", "cancel",
            """rest DELETE slurm/jobs '{"job_state": ["PENDING"]}'""", before=REFILL)
    + command("cancel-ids", "xargs scancel <ids", before=REFILL)
    + three("requeue", "xargs scontrol requeue <ids", "requeue <ids", "",
            before=f'{REFILL}; sed -i "1,$((N / 2))d" ids; xargs scancel <ids'))

HISTORY = Scene(
    "history", 10000, "jobs in history", f"--nodes 1 --set MinJobAge=1 {LARGE}",
    'cancelled_array "$N" >array; await is_empty -t all; sleep 1',
    three("all", "sacct", "history", "rest GET slurmdb/jobs")
    + three("recent", "sacct -S now", "history-since $(date +%s)",
            'rest GET "slurmdb/jobs?start_time=$(date +%s)"')
    + three("of-user", "sacct -u nobody -S 2020-01-01", "history-of 65534",
            'rest GET "slurmdb/jobs?users=nobody&start_time=1"')
    + command("of-array", 'sacct -j "$(<array)"')
    + command("of-element", 'sacct -j "$(<array)_5"')
    + three("why", 'hpcsched why "$(<array)"', 'why "$(<array)"', "")
    + three("usage", "sreport cluster utilization end=now", "usage", "")
    + command("depend-on-array", 'job -H -d "afterany:$(<array)"')
    + command("backup", "hpcsched backup copy"))

ARRAYS = Scene(
    "arrays", 3000, "elements", f"--nodes 1 {LARGE}", "",
    command("cancel-shuffled", "xargs scancel <ids",
            before='seq -f "$(job -H --array "1-$N")_%.0f" "$N" | shuffled >ids')
    + command("requeue-throttled", 'scontrol requeuehold "$(<array)"; scancel "$(<array)"',
              before='job -H --array "1-$N%4" >array\n'
              'seq -f "$(<array)_%.0f" "$N" | xargs scancel')
    + command("requeue-elements", "xargs scontrol requeuehold <ids", after="scancel -u $ME",
              before='seq -f "$(cancelled_array "$N")_%.0f" "$N" >ids')
    + command("aftercorr-twice", "xargs scancel <ids", after='scancel -u $ME',
              before='a=$(job -H --array "1-$N"); b=$(job -H --array "1-$N")\n'
              'job --array "1-$N" -d "aftercorr:$a:$b"\n'
              '{ seq -f "${a}_%.0f" "$N"; seq -f "${b}_%.0f" "$N"; } >ids')
    + command("depend-on-elements", 'job -H -d "afterany:$(<list)"', after='scancel -u $ME',
              before='seq -s: -f "$(cancelled_array "$N")_%.0f" $((N / 3)) >list'))

RUNS = Scene(
    "runs", 150, "jobs that run", f"--nodes 4 {LARGE}", "",
    command("array", 'job -W --array "1-$N"')
    + command("aftercorr-throttled", 'job -W --array "1-$N%2" -d "aftercorr:$(<array)"',
              before='job -W --array "1-$N" >array')
    + command("singleton", 'scontrol release "$(<first)"; await is_empty',
              before='job -H -J one >first; jobs "$N" -J one -d singleton')
    + command("chain", 'scontrol release "$(<first)"; await is_empty',
              before='job -H >first; last=$(<first)\n'
              'for _ in $(seq "$N"); do last=$(job -d "afterok:$last"); done')
    + command("collector", "xargs scontrol release <ids; await is_empty",
              before='jobs "$N" -H >ids; job -d "afterok:$(paste -sd: ids)"')
    + command("tasks", "salloc -N4 hpcsched tasks list", before='seq -f "true %g" $((N * 2)) >list'))

STAGES = """width=$(awk "BEGIN { print int(sqrt($N)) }"); jobs "$width" -H >ids; """
BARRIER = Scene(
    "barrier", 200_000, "dependencies: each job of a stage waits for all of another",
    f"--nodes 1 {LARGE}", "",
    command("submit", 'jobs "$(wc -l <ids)" -H -d "afterany:$(paste -sd: ids)"', before=STAGES,
            after="scancel -u $ME")
    + [Row(feature, "command", script, after="scancel -u $ME",
           before=STAGES + 'jobs "$width" -H -d "afterany:$(paste -sd: ids)"')
       for feature, script in [("cancel-all", "xargs scancel <ids"),
                               ("end-twenty", "head -20 ids | xargs -n1 scancel")]])

STEPS = Scene(
    "steps", 50, "steps of one job", "--nodes 4", "",
    command("in-turn", "salloc -N4 sh -c 'seq $N | xargs -I{} srun -N1 true'")
    + command("waiting", "salloc -N1 -n2 sh -c 'seq $N | xargs -P0 -I{} srun -n1 --exact true'")
    + command("at-once", """
        sbatch -Q -N4 --wrap 'seq $N | xargs -P0 -I{} srun -N1 --overlap sleep 600'
        await has_lines "$N" squeue -hs; scancel -u $ME; await is_empty"""))

NODES = Scene(
    "nodes", 400, "nodes; and a tenth as many partitions, reservations and licenses",
    '--nodes "$N" --set "Licenses=$(seq -s, -f l%g:5 $((N / 10)))"', "",
    three("list", "sinfo -N -l", "nodes", "rest GET slurm/nodes")
    + command("summary", "sinfo")
    + command("show", "scontrol show node")
    + three("drain", 'scontrol update NodeName="n[1-$N]" State=drain Reason=why',
            'drain "n[1-$N]"', "", after='scontrol update NodeName="n[1-$N]" State=resume')
    + command("launch", 'srun -N "$N" true; await is_empty')
    + command("submit-heterogeneous", "job -H -N2 : -N3", after="scancel -u $ME")
    + command("reconfigure", "scontrol reconfigure")
    + three("licenses", "scontrol show licenses", "licenses", "rest GET slurm/licenses")
    + command("reserve", """seq $((N / 10)) |
        xargs -I{} scontrol create reservation Start=now+1day Duration=5 Nodes=n{} Users=root""")
    + three("reservations", "scontrol show reservation", "reservations",
            "rest GET slurm/reservations")
    + command("make-partitions",
              "seq $((N / 10)) | xargs -I{} scontrol create PartitionName=p{} Nodes=n{}")
    + three("partitions", "sinfo -s", "partitions", "rest GET slurm/partitions"))

ACCOUNTS = Scene(
    "accounts", 2000, "users, in a tenth as many accounts, with a hundredth as many QOS",
    "--nodes 1 --accounting --set PriorityType=priority/multifactor",
    """sacctmgr -i add qos "$(seq -s, -f q%g $((N / 100)))"
       sacctmgr dump "$(cluster)" file=book
       awk -v n="$N" 'BEGIN { for (u = 0; u < n; u++) {
         if (u % 10 == 0) print "Parent - root\\nAccount - a" u "\\nParent - a" u
         print "User - u" u ":Fairshare=" u % 7 + 1 } }' >>book""",
    command("load", "sacctmgr -i load book")
    + [Row(row.feature, row.interface, row.script,
           before="has_lines 2 sacctmgr -nP show user || sacctmgr -i load book")
       for row in three("associations", "sacctmgr show assoc", "", "rest GET slurmdb/associations")
       + three("users", "sacctmgr show user withassoc", "", "rest GET slurmdb/users")
       + three("accounts", "sacctmgr show account withassoc", "", "rest GET slurmdb/accounts")
       + three("qos", "sacctmgr show qos", "", "rest GET slurmdb/qos")
       + three("shares", "sshare -a", "", "rest GET slurm/shares")
       + command("dump", 'sacctmgr dump "$(cluster)" file=out')
       + command("add-user", "sacctmgr -i add user newcomer account=a0")
       + command("modify-all", "sacctmgr -i modify user where cluster=$(cluster) set MaxJobs=5")
       + command("transactions", "sacctmgr show transactions")
       + command("usage", "sreport cluster AccountUtilizationByUser end=now")
       + command("delete-many", 'sacctmgr -i delete user "$(seq -s, -f u%g $((N / 2)))"')])

PLANS = Scene(
    "plans", 300, "jobs", f"--nodes 8 {LARGE}",
    "sbatch -Q -N8 --exclusive -t 60 --wrap 'sleep 3600'\n"
    'for nodes in 1 2 3; do jobs $((N / 3)) -N "$nodes" -t "${nodes}0"; done',
    command("whatif", "hpcsched whatif --add-nodes 1")
    + command("starts", "squeue --start"))

SCENES = [QUEUE, HISTORY, ARRAYS, RUNS, BARRIER, STEPS, NODES, ACCOUNTS, PLANS]
