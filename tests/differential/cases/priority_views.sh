# shellcheck shell=bash
# sprio, with weights that do not change with time.
# cluster: --nodes 2 --set KillWait=1 --set PriorityType=priority/multifactor
# cluster: --set PriorityWeightJobSize=500 --set PriorityWeightPartition=100
# cluster: --set 'PartitionName=short Nodes=n2 PriorityJobFactor=4'

submit() { sbatch --parsable -o /dev/null "$@" --wrap 'sleep 300'; }
full=$(submit -N2 --exclusive)
until_prints R squeue -h -o %t
wide=$(submit -N2 --nice=3)
both=$(submit -p main,short)
held=$(submit -H)
submit -d "afterany:$full" >/dev/null
until_prints 3 sh -c 'sprio -h | wc -l'

for words in '' -l -n -nl -w -h "-j $wide" "-j $held" "--jobs=$wide,$both" '-p short' '-u root' \
  '-u nobody' '-S Y' '-o %i|%u|%r|%Y|%N|%S|%A|%J|%P|%j|%p|%Q|%B|%F'; do
  read -ra words <<<"$words"
  show sprio "${words[@]}"
done
scancel --me
drain
