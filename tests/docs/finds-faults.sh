#!/usr/bin/env bash
# The checks of the manual fail on a page that is wrong.
# cluster: --nodes 1
source "$(dirname "$0")/../e2e/lib.bash"
checks=$SOURCE_DIR/tests/docs

# refused LANGUAGE TEXT COMPLAINT
refused() {
  printf '# A page\n\n```%s\n%s\n```\n' "$1" "$2" >page.md
  expect_exit "$2" 1 "page.md:3.*$3" "$checks/run_page.py" "$BUILD_DIR" page.md
}
refused sh $'squeue --frobnicate\ntrue' 'unrecognized option'
refused sh 'git --version' 'mark it as not run'
refused console $'$ scontrol ping\nSlurmctld is asleep' 'does not match'
refused conf 'SchedulerTyp=sched/easy' 'unknown key'
refused cpp 'hpcsched::Frobnicate();' Frobnicate
refused perl 'print 1' 'nothing checks'

mkdir -p project/docs
touch project/docs/unlisted.md
cat >project/README.md <<'END'
[a](docs/gone.md) [b](docs/unlisted.md#nowhere) `lib/gone.cc` `hpcsched run --nodes 2 --frobnicate`
END
for complaint in 'gone.md leads nowhere' 'to no heading' 'no lib/gone.cc' 'no option --frobnicate' \
  'unlisted.md 0 times' '5 faults'; do
  expect_exit "$complaint" 1 "$complaint" "$checks/check_references.py" project "$BUILD_DIR/manual/options"
done
