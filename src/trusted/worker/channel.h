/* GOING: use core/message/ */
#pragma once

struct packet {
    int unused;
};
