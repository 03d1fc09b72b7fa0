hpcsched_program(sshare cli)
