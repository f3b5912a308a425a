postage() { echo 495; }
