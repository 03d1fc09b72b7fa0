#!/usr/bin/env bash
# job_submit.lua: every way in, what it may set, its limits and failures, and how it is reloaded.
# cluster: --nodes 2 --cpus 4 --set 'PartitionName=other Nodes=n2'
source "$(dirname "$0")/lib.bash"
filter=${SLURM_CONF%/*}/job_submit.lua log=${SLURM_CONF%/*}/log/controller.log
logged() { grep -c -m1 -F -- "$1" "$log"; }
is_alive() { if [[ $(ps -o state= -p "$1") == [^Z] ]]; then echo alive; else echo gone; fi; }

printf '%s\n' JobSubmitPlugins=lua JobSubmitTimeout=25 >>"$SLURM_CONF"
expect_exit "check-config misses the file" 1 'job_submit.lua: error: ' hpcsched check-config
expect_exit "so does a reconfigure" 1 'job_submit.lua: No such file' scontrol reconfigure
echo 'function slurm_job_submit(' >"$filter"
expect_exit "a file that is no Lua" 1 'job_submit.lua does not load: .*job_submit.lua:2: ' scontrol reconfigure
echo 'function slurm_job_submit() return -1 end' >"$filter"
expect_exit "one that would let updates pass" 1 'no function slurm_job_modify' scontrol reconfigure
check "none of them is in force" sbatch -Q --hold --wrap true

# A job's name or an update's comment is the code to run. The file is as Windows saves it.
sed 's/$/\r/; 1s/^/\xef\xbb\xbf/' >"$filter" <<'LUA'
#!/usr/bin/lua
calls = 0
local function run(code, ...)
  calls = calls + 1
  if code == nil or not code:find(" ") then return slurm.SUCCESS end
  return assert(load("local job, record = ... " .. code))(...)
end
function slurm_job_submit(job) job.wckey = "seen" return run(job.name, job) end
function slurm_job_modify(change, job) return run(change.comment or job.extra, change, job) end
LUA
check "a good one" scontrol reconfigure
queue() { sbatch --parsable --hold -J "$@" --wrap true; }
shown() { squeue -h -j "$1" -O "$2" | xargs; }

expect_eq "a batch job's script and variables" "b  added" "$(GONE=a sbatch -Q --wait -o out --wrap false \
  -J 'job.environment.NEW = "b" job.environment.GONE = nil job.script = "#!/bin/sh\necho \"$NEW $GONE added\""' && cat out)"
job=$(WORD=a sbatch --parsable --wait -o out --comment=c --wrap "echo \$WORD\$MARK \$SLURM_JOB_PARTITION" -J '
  job.environment.MARK = (job.environment.MARK or "") .. "!"
  job.comment = job.comment .. "+" job.environment.WORD = "<" .. job.environment.WORD .. ">"
  job.script = job.script:gsub("\n", "\necho first\n", 1) .. "\necho last\n"
  if job.time_limit > 9 then job.partition = "other" end')
expect_eq "additions" "first <a>! other last" "$(xargs <out)"
job=$(hpcsched rerun "$job" --parsable --wait -t5)
expect_eq "a rerun gets each once, and is routed anew" "c+ first <a>! $(sinfo -ho %P | sed -n 's/\*$//p') last" \
  "$(sacct -nXP -j "$job" -o Comment) $(xargs <out)"
expect_eq "srun" n2 "$(srun -Q -J 'job.partition = "other"' printenv SLURMD_NODENAME)"
expect_exit "salloc, with a message" 0 'salloc: hello.*other' \
  salloc -J 'slurm.log_user("hello") job.partition = "other"' printenv SLURM_JOB_PARTITION
expect_eq "CPUs in all, beside a count by node" "3(x2)" \
  "$(salloc -Q -N1-2 -n2 --ntasks-per-node=1 -J 'job.min_cpus = 6' printenv SLURM_JOB_CPUS_PER_NODE)"
expect_exit "they are not rounded down" 1 'Invalid CPU count' queue 'job.min_cpus = 5' -N2 --ntasks-per-node=1
expect_exit "a rehearsal" 0 'in partition other' sbatch --test-only -J 'job.partition = "other"' --wrap true
job=$(sbatch --parsable --hold -n1 : -n1 -J 'job.time_limit = 5 + job.het_job_offset' --wrap true)
expect_eq "each component" "seen UNLIMITED seen 6:00" "$(shown "$job+0" WCKey,TimeLimit) $(shown "$job+1" WCKey,TimeLimit)"
expect_exit "a component refuses the whole" 1 '1: no.*Invalid generic' \
  sbatch -n1 : -n1 -J 'slurm.log_user("no") return slurm.ESLURM_INVALID_GRES' --wrap true
expect_exit "messages come with a later refusal" 1 'error: moved.*Invalid partition' \
  queue 'slurm.log_user("moved") job.partition = "none"'
expect_exit "an unknown error's name refuses" 1 'Unspecified error' queue 'return slurm.ESLURM_TYPO'
expect_exit "it sees the queue, and may ask the commands" 1 'error: 3 3' queue 'local count = 0
  for _, one in pairs(slurm.jobs) do if one.job_state == 0 then count = count + 1 end end
  slurm.log_user("%d %d", count, io.popen("squeue -h -t PD | wc -l"):read("*n")) return -1'
check "its log" queue 'slurm.log_info("noted %u", 7) job.no_such = "x"' >/dev/null
eventually "is the controller's" 1 logged 'lua: noted 7'
eventually "with what had no effect" 1 logged 'setting job_desc.no_such has no effect'
expect_exit "what sbatch would warn of" 0 'warning: .*job_desc.core_spec has no effect' queue 'job.core_spec = 1'
echo 'return "gres/gpu"' >later.lua
expect_exit "a script for a later Slurm reads GPUs in that form" 1 'gres/gpu:2 cpu=3,gres/gpu:a=1' queue "dofile('$PWD/later.lua')
  job.gres, job.tres_per_task = 'gpu:2', 'cpu=3,gres/gpu:a=1'
  slurm.log_user('%s %s', job.tres_per_node, job.tres_per_task) return -1"

array=$(queue array -a 1-4)
check "an update of elements" scontrol update JobId="${array}_2" Comment='job.time_limit = 9'
expect_eq "reaches only those" "UNLIMITED 9:00" "$(shown "${array}_1" TimeLimit) $(shown "${array}_2" TimeLimit)"
check "a filter takes a change back" scontrol update JobId="${array}_1" Partition=other Comment='job.partition = nil'
expect_eq "and the job stays" main "$(shown "${array}_1" Partition)"
check "a list of nodes too" scontrol update JobId="${array}_1" NodeList=n2 Comment='job.req_nodes = nil'
expect_eq "and the job needs none" "" "$(shown "${array}_1" ReqNodes)"
job=$(queue kept --extra 'if job.priority == slurm.INFINITE then slurm.log_user("stays") return 2002 end')
expect_exit "a release is an update" 1 'stays.*Access/permission denied for job' scontrol release "$job"
expect_eq "and can be refused" JobHeldUser "$(shown "$job" Reason)"
job=$(queue amended)
expect_exit "sacctmgr is no way round it" 1 'permission denied' \
  sacctmgr -i modify job JobID="$job" set Comment='return 2002'
check "and what it lets pass" sacctmgr -iQ modify job JobID="$job" set Comment='job.comment = record.name' NewWCKey=new
expect_eq "is as it says" "amended new" "$(shown "$job" Comment,WCKey)"
check "a job is over" scancel "$job"
expect_exit "but could be requeued" 1 'permission denied' \
  sacctmgr -i modify job JobID="$job" set Comment='return 2002'

touch topo
job=$(queue "local f = io.open('$PWD/topo') if f then f:close() job.shared = slurm.JOB_SHARED_TOPO end")
expect_eq "a filter asks for blocks" TOPO "$(shown "$job" OverSubscribe)"
rm topo
scancel "$job"
expect_eq "and a rerun does not" OK "$(shown "$(hpcsched rerun "$job" --parsable --hold)" OverSubscribe)"
follower() { queue follower --dependency=afterok:"$job" --extra "$1"; }
refusing=$(follower 'return 2002')
expect_exit "--follow is an update" 1 "denied.*job $refusing cannot follow" hpcsched rerun "$job" --follow --hold
scancel "$refusing"
amended=$(follower 'job.time_limit = 7') staying=$(follower 'job.dependency = nil')
again=$(hpcsched rerun "$job" --parsable --follow --hold)
expect_eq "which a filter can add to" "afterok:$again(unfulfilled) 7:00" "$(shown "$amended" Dependency:40,TimeLimit)"
expect_eq "or take back" "afterok:$job(failed)" "$(shown "$staying" Dependency:40)"

if ((EUID == 0)); then
  chmod 1777 .
  user() { setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups "$@"; }
  job=$(user sbatch --parsable --hold -J 'job.admin_comment = "filtered"' --wrap true)
  check "it sets what operators may" user scontrol update JobId="$job" Comment='job.admin_comment = record.admin_comment .. "+"'
  expect_eq "for a user" filtered+ "$(shown "$job" admin_comment)"
  expect_exit "who still may not" 1 denied user scontrol update JobId="$job" AdminComment=mine
  expect_exit "nor at submission" 1 'Invalid --nice' user sbatch --nice=-5 --wrap true
fi

# fails WHAT CODE CAUSE
fails() {
  expect_exit "$1" 1 "submit filter failed" queue "$2"
  eventually "$1 is logged" 1 logged "$3"
  check "$1 harms no later job" queue next >/dev/null
}
fails "an error" 'error("a mistake")' 'a mistake'
fails "a bad value" 'job.time_limit = "soon"' 'bad value for job_desc.time_limit'
fails "what sbatch would refuse" 'job.burst_buffer = "x"' 'job_desc.burst_buffer: it is not implemented'
fails "a result that is no number" 'return "no"' 'returned no error number'
fails "an exit" 'os.exit(3) --' 'its process ended with exit code 3'
fails "too much memory" 'return #string.rep("x", 300 << 20)' '256 MB of JobSubmitMemory'

check "its process says who it is" queue "os.execute('echo \$PPID >$PWD/pid')" >/dev/null
kill -KILL "$(<pid)"
eventually "and is killed between calls" gone is_alive "$(<pid)"
check "which costs no job" queue next >/dev/null

mkfifo gate
sbatch -Q --hold -J "io.open('$PWD/entered', 'w'):close() io.open('$PWD/gate'):close()" --wrap true 2>/dev/null &
eventually "a filter is at work" entered ls entered
check "the controller answers meanwhile" scancel "$array"
exec {gate}<>gate
wait
exec {gate}>&-

expect_exit "globals last between calls" 1 'error: true' queue 'slurm.user_msg(calls > 1) return -1'
check "reconfigure" scontrol reconfigure
expect_exit "but not over a reconfigure" 1 'error: 1' queue 'slurm.user_msg(calls) return -1'
cp "$filter" good.lua
echo 'error("half written")' >"$filter"
expect_eq "a broken file leaves the last in force" seen "$(shown "$(queue next)" WCKey)"
eventually "and is logged" 1 logged 'the version before stays in force'
sed 's/"seen"/"new"/' good.lua >"$filter"
expect_eq "a changed file is loaded" new "$(shown "$(queue next)" WCKey)"

echo JobSubmitTimeout=2 >>"$SLURM_CONF"
eventually "a shorter limit" '' scontrol reconfigure
# On a loaded machine any call can take that long, so these are tried until they succeed.
hang() {
  queue "os.execute('echo \$\$ >$PWD/child; exec sleep 600')" 2>&1 | grep -c 'submit filter failed'
  test -s child && echo started
}
eventually "a filter that hangs" $'1\nstarted' hang
eventually "is logged" 1 logged 'ran past JobSubmitTimeout, which is 2s'
eventually "and its programs are ended" gone is_alive "$(<child)"
eventually "the next job is served" '' sbatch -Q --hold --wrap true

expect_exit "its process is not for users" 1 'started by hpcsched-controller' "$BUILD_DIR/bin/hpcsched-filter" 3<&-
echo 'not lua' >"$filter"
dir=$PWD/cluster
at_exit hpcsched down --dir "$dir"
mkdir "$dir" && cp "$filter" "$dir"
expect_exit "a controller does not start without its filter" 2 'job_submit.lua does not load' \
  hpcsched up --dir "$dir" --nodes 1 --set JobSubmitPlugins=lua --set JobSubmitTimeout=25
{ sed 's/"seen"/partitions/' good.lua && echo 'partitions = io.popen("sinfo -h -o %R"):read("*l")'; } >"$dir/job_submit.lua"
eval "$(hpcsched up --dir "$dir")"
expect_eq "the file may call the commands as it loads" main "$(shown "$(queue first)" WCKey)"
