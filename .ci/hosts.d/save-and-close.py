#!/usr/bin/python3
"""Presses S, and asks the window with the given id to close, as a window manager would."""

import sys

from Xlib import XK, X, display
from Xlib.ext.xtest import fake_input
from Xlib.protocol.event import ClientMessage

server = display.Display()
window = server.create_resource_object("window", int(sys.argv[1]))
protocols, delete = map(server.intern_atom, ["WM_PROTOCOLS", "WM_DELETE_WINDOW"])
for kind in X.KeyPress, X.KeyRelease:
    fake_input(server, kind, server.keysym_to_keycode(XK.XK_s))
server.sync()
window.send_event(ClientMessage(window=window, client_type=protocols, data=(32, [delete, 0, 0, 0, 0])))
server.sync()
