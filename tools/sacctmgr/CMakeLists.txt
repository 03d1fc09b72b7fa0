hpcsched_program(sacctmgr cli)
