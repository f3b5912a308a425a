expect 750 price 3
