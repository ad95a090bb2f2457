#include <iostream>

// A second file that includes the header must not define anything twice.
#include "motley.h"

void print_chatter() {
    std::cout << "chatter" << std::endl;
}
