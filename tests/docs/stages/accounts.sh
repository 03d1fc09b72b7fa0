# shellcheck shell=bash
# cluster: --gpus 4 --set PreemptType=preempt/qos --set PreemptMode=REQUEUE
