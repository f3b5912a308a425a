price() { echo $(($1 * 250)); }
