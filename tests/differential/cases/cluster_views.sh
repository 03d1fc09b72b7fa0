# shellcheck shell=bash
# sinfo, and scontrol on nodes, partitions, reservations and jobs.
# cluster: --nodes 6 --gpus 2 --set KillWait=1 --set Licenses=solver:4
# cluster: --set 'PartitionName=short Nodes=n[3-4] MaxTime=30 DefaultTime=10 MaxNodes=1'
# cluster: --set 'PartitionName=a-hidden-partition Nodes=n1 Hidden=YES State=DOWN OverSubscribe=FORCE:2'

submit() { sbatch --parsable -o /dev/null "$@"; }
full=$(submit -w n1 -c4 -t 60 --wrap 'sleep 300')
part=$(submit -w 'n[2-3]' --mem=1G --gres=gpu:1 -L solver:3 -t 60 --wrap 'sleep 300')
until_prints $'R\nR' squeue -h -o %t
show scontrol update 'NodeName=n[2,5]' State=DRAIN Reason='bad disk'
show scontrol update nodename=n6 state=down reason=gone comment=note

undated() { "$@" | sed -E 's/^[A-Z][a-z]{2} [A-Z][a-z]{2} .*/DATE/'; }
sorted() { "$@" | sort; }
show sinfo
show sinfo -a
show undated sinfo -l
show sinfo -s
show sorted sinfo -N
show sorted undated sinfo -Nl -p main
show sinfo -R
show undated sinfo -lR
show sinfo -p main -o '%P|%R|%a|%l|%L|%D|%t|%T|%N|%c|%C|%F|%A|%m|%G|%f|%b|%E|%d|%w|%X|%Y|%Z|%z'
show sinfo -o '%R|%B|%g|%h|%I|%p|%M|%r|%s|%S|%V|%L|%.6c|%C|%F'
show sinfo -p main -N -o '%N|%u|%U|%H' -n 'n[4-6]'
show sinfo -p main -N -O NodeList:6,AllocMem:10,CPUsState:.14,GresUsed:.12,Comment:.8,Extra:\|
show sinfo -h -N -p short -o '%N|%t' -e
show sinfo -h -p short -O time -e
show sinfo -h -p main -O defaulttime
show sinfo -o '%D %N'
show sinfo -p main -N -S -N -o %N
show sinfo -S -P -o '%P %D'
show env SINFO_FORMAT='%R %D' SINFO_PARTITION=short sinfo
for state in idle alloc mix drain drained draining down 'idle&drain' idle,down comp; do
  show sinfo -h -p main -t "$state" -o %N
done
show sinfo -n n1 -p main,short
show sinfo -p nowhere
for option in -p -n -t; do show sinfo "$option" ''; done
show sinfo -d -p short
show sinfo -r -p short

fields() { scontrol "${@:2}" | tr -s ' \n' '\n' | grep -E "^($1)="; }
show fields 'NodeName|CPU(Alloc|Efctv|Tot)|.*Features|Gres|RealMemory|AllocMem|State|Weight|Partitions|Comment' show node
without_tres() { scontrol "$@" | sed 's|,gres/gpu=[0-9]*||'; }
show without_tres show partition
show without_tres --all --oneliner show partition
show scontrol show licenses
for words in 'show node nowhere' 'show partition nowhere' 'show res nowhere' 'show res' 'show fed' \
  'show hostnames a[08-10],b,r[1-2]c[1-2]' 'show hostlist b2,b1,b1,a' 'show hostlist 1,2,3' \
  'show hostlistsorted b2,b1,a' 'show nothing' show create nothing 'setdebug loud' 'setdebugflags steps' reboot \
  'reboot nextstate=x n1' 'cancel_reboot n1' completing 'errnumstr 2' \
  'errnumstr 2000' 'errnumstr 2002' 'errnumstr 2005' 'errnumstr 2006' 'errnumstr 2014' 'errnumstr 2015' \
  'errnumstr 2016' 'errnumstr 2017' 'errnumstr 2018' 'errnumstr 2021' 'errnumstr 2038' \
  'update nodename=n1 state=drain' 'update nodename=nowhere state=resume' \
  'update nodename=n4 state=resume' 'update nodename=n5 state=undrain' 'update node=n6 state=resume' \
  'create partitionname=extra nodes=n4 maxtime=60 minnodes=1 state=down' 'create partitionname=extra' \
  'update partitionname=extra maxtime=1-0 nodes=n[4-5] state=up' 'update partition=nowhere state=up' \
  'delete partitionname=main' 'delete partitionname=nowhere' 'delete reservationname=nowhere' \
  'create res' 'create res reservationname=course starttime=now+1day duration=30 users=root nodes=n4 flags=maint,daily' \
  'update reservationname=course duration=50' 'update reservation=course users+=nobody'; do
  read -ra words <<<"$words"
  show scontrol "${words[@]}"
done
show without_tres show partition extra
show scontrol show reservation
show sinfo -T
show scontrol delete partitionname=extra
show scontrol delete reservation course

held=$(submit -J held -H -t 10 --wrap 'echo script')
for words in "update jobid=$held name=renamed comment=note timelimit=1:30:00 partition=short,main" \
  "update job $held timelimit=+5" "update jobname=renamed nice=7" "update jobid=$held numnodes=2" \
  "update jobid=$held minmemorynode=100 features= excnodelist=n1 dependency=afterany:$full" \
  "update jobid=$held" "update jobid=$held colour=red" "update jobid=$held timelimit=soon" \
  "update jobid=$held partition=nowhere" 'update jobid=999 name=x' "update jobid=$part timelimit-=10" \
  'requeue 999' "requeue $held" "suspend $held" "resume $full" "wait_job $held" \
  "suspend $full" "resume $full" "uhold $held" "hold $held" \
  "write batch_script $held" "write batch_script $held -"; do
  read -ra words <<<"$words"
  show scontrol "${words[@]}"
done
show squeue -S i -o '%i|%j|%k|%l|%P|%y|%D|%m|%x|%E|%r|%t'
prompt() { printf 'show hostnames a[1-2]\n!!\noneliner\nshow lic\nquit\n' | scontrol; }
show prompt
scancel --me
drain
