// Fills maps of strings, and prints the milliseconds of processor time that it took.
#include <cstdio>
#include <ctime>
#include <map>
#include <string>

int main() {
    size_t entries = 0;
    std::clock_t began = std::clock();
    for (int round = 0; round < 2000; round++) {
        std::map<int, std::string> names;
        for (int i = 0; i < 100; i++)
            names.emplace(i, std::string(20 + i, 'x'));
        entries += names.size();
    }
    std::printf("%.3f\n", 1000.0 * static_cast<double>(std::clock() - began) / CLOCKS_PER_SEC);
    return entries == 0;
}
