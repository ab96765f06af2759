module example/count

go 1.19
