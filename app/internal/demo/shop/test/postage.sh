expect 495 postage
