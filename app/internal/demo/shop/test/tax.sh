expect 200 tax 1000
