#!/usr/bin/env bash
# srun carries input and output whole and in order, in bounded memory, through relays too.
# cluster: --nodes 7 --cpus 4 --set TreeWidth=2
source "$(dirname "$0")/lib.bash"
need ps

expect_eq "input goes to every task" "3 3 3 3 3 3 3" "$(seq 3 | srun -Q -N7 wc -l | xargs)"
expect_eq "or to one" "6: 1 6: 2" "$(seq 2 | srun -Q -N7 -l -i6 cat | xargs)"
expect_eq "or to none" "" "$(seq 2 | srun -Q -N2 -i none cat)"
echo zero >in0 && echo one >in1
expect_eq "or each has its own file" "0: zero 1: one" "$(srun -Q -N2 -l -i 'in%t' cat | sort | xargs)"
expect_eq "closed streams are empty ones" 0 "$(srun -Q cat <&- >&-; echo $?)"

head -c 9000000 /dev/urandom >blob
expect_eq "binary input reaches the leaves" "7 $(cksum <blob)" \
  "$(srun -Q -N7 cksum <blob | uniq -c | xargs)"
expect_eq "binary output returns from one" "$(cksum <blob)" "$(srun -Q -N7 -o6 cat blob | cksum)"
expect_eq "also unbuffered" "$(head -c 300000 blob | cksum)" "$(srun -Q -u head -c 300000 blob | cksum)"
expect_eq "a task that reads nothing holds no other up for ever" "$(wc -c <blob)" \
  "$(srun -Q -n2 sh -c '[ $SLURM_PROCID = 0 ] || wc -c' <blob)"

# Lines longer than any pipe, written in pieces by all tasks at once.
long='for i in 1 2 3; do head -c 100000 /dev/zero | tr "\0" $SLURM_PROCID; echo; done'
expect_eq "labelled lines are never split" "21" \
  "$(srun -Q -N7 -l sh -c "$long" | awk -F ': ' 'length($2) == 100000 && $2 !~ "[^" $1 "]"' | wc -l)"
expect_eq "a last line gets no end" "abc|" "$(srun -Q printf abc; echo '|')"
expect_eq "but a labelled one does" $'0: abc\n|' "$(srun -Q -l printf abc; echo '|')"

mkfifo hold
exec 3<>hold
srun -Q -u sed 's/^/seen /' <hold >prompt 3>&- &
echo early >&3
eventually "-u gets lines out of the task's C library at once" "seen early" cat prompt
exec 3>&-
check "and the step ends with its input" wait $!

srun -Q -N2 -n3 -m cyclic -l -o 'node-%n' -e 'error-%2t' sh -c 'echo out; echo err >&2'
expect_eq "files by node and by task" "node-0:0: out node-0:2: out node-1:1: out error-01:1: err" \
  "$( (grep -H . node-* | sort; grep -H . error-01) | xargs)"
srun -Q -o log echo first && srun -Q -o log --open-mode=append echo second
expect_eq "--open-mode=append" "first second" "$(xargs <log)"

kilobytes() { awk '/^VmHWM/ { print $2 }' "/proc/$1/status"; }
written() { awk '/^wchar/ { print $2 }' "/proc/$1/io"; }
stalled() { local before; before=$(written "$1") && sleep 0.2 && [[ $before == "$(written "$1")" ]] && echo yes; }
exec 3<>hold
srun -Q -N7 sh -c 'echo $$ $PPID >pids.$SLURM_PROCID; exec yes' >hold 3>&- &
stuck=$!
eventually "every task writes" 7 sh -c 'cat pids.* | wc -l'
read -r leaf _ <pids.6 && read -r _ relay <pids.4
eventually "a reader that stalls holds the tasks up" yes stalled "$leaf"
check "in bounded memory" test "$(written "$leaf")" -lt 16000000 -a "$(kilobytes "$relay")" -lt 200000
expect_eq "and no other step" other "$(srun -Q echo other)"
exec 3>&-
wait "$stuck"
expect_eq "a reader that leaves ends the step, as in any pipeline" 141 $?

expect_exit "a full disk fails the step" 1 'No space left on device' sh -c 'srun -Q echo lost >/dev/full'
ln -s /dev/full full-0
expect_exit "also on a node" 1 'the rest of .*full-0 is lost: .*No space' srun -Q -o 'full-%t' echo lost
eventually "nothing is left" "" squeue -h
