# shellcheck shell=bash
# sacct, sstat, sbcast and sattach. Both systems number these jobs alike.
# cluster: --accounting --set KillWait=1

submit() { sbatch --parsable -o /dev/null -t 5 "$@"; }
failed=$(submit -J a-rather-long-name -w 'n[1-2]' -N2 --mem=1536 --wrap 'srun -J inner true; exit 3')
array=$(submit -J array -w n1 -a 1-2 --mem=100 --wrap true)
drain
cancelled=$(submit -J cancelled -H --mem=100 --wrap true)
scancel "$cancelled"
running=$(submit -J running -w n2 --mem=100 --wrap 'srun -J ticks sh -c "echo ready; touch up; sleep 300"')
waiting=$(submit -J waiting -a 0-5%2 --begin=now+1hour --mem=100 --wrap true)
until_prints up ls up
until_prints $'RUNNING\nRUNNING\nRUNNING' sacct -nP -j "$running" -o State
until_prints PENDING sacct -nP -j "$waiting" -o State

# The two list the elements of an array in different orders.
sorted() { "$@" | sort; }
ids="$failed,$array,$running"
show sorted sacct -j "$ids" -o JobID,JobName,Partition,AllocCPUS,State,ExitCode
show sorted sacct -b -j "$ids"
show sorted sacct -P -j "$ids" -o JobID,JobIDRaw,User,Timelimit,NodeList,NNodes,NCPUS,NTasks,ReqCPUS,ReqMem
show sorted sacct -X -p -j "$ids" -o JobID,ReqTRES,AllocTRES,WorkDir,Submit,Start,End
show sacct -j "$failed" --format='jobid%-12,jobname%25,state%-6'
show sacct -n -j "$failed.0" -o JobID,State
show sacct -nP -j "${array}_2" -o JobID
show sacct -nP -j "$cancelled" -o JobID,State,Elapsed,ElapsedRaw,TotalCPU,CPUTime,CPUTimeRAW,MaxRSS,MaxVMSize
show sacct -nP -j "$waiting" -o JobID,State,Start,NodeList
show sacct -XnP -j "$failed" -o ReqMem --units=G
show sacct -XnP -j "$failed" -o ReqMem --noconvert
show sacct -XP -j "$failed" -o JobID,State --delimiter=';'
show env SACCT_FORMAT=JobID,State sacct -X -j "$failed"
for filter in '-u root' '-u nobody' '-a -s R' '--name=array' '-S now-1hour -E now -s F,CD' '-S 2001-01-01 -E 2001-01-02'; do
  read -ra words <<<"$filter"
  show sorted sacct -XnP -o JobName --name=a-rather-long-name,array,running "${words[@]}"
done
show sacct -j 999
show sacct -o nothing

show sstat -n -P -j "$running.0" -o JobID,NTasks
show sorted sstat -a -p -j "$running" -o JobID,NTasks
header() { "$@" | head -n2; }
show header sstat -j "$running.0" -o JobID,MaxRSS,AveRSS,MaxVMSize,AveCPU

echo content >source
chmod 640 source
show sbcast -p -j "$running" source "$PWD/copy"
show stat -c '%a %s' copy
show sbcast -f -j "$running.0" source "$PWD/copy"
sattach -l "$running.0" >attached 2>/dev/null &
until_prints "0: ready" cat attached
show cat attached
scancel --me
until_prints "CANCELLED by 0" sacct -XnP -j "$running" -o State
drain
show sacct -XnP -j "$running" -o State,ExitCode
