// c++ guards.cpp $(pkg-config --cflags --libs papikit)
#include <papikit.hpp>

#include <iostream>
#include <stdexcept>
#include <vector>

static std::size_t count_primes(std::size_t limit) {
    const papikit::region whole("sieve");
    if (limit < 2)
        throw std::invalid_argument("there are no primes below 2");
    std::vector<char> composite(limit + 1);
    std::size_t primes = 0;
    for (std::size_t n = 2; n <= limit; n++) {
        if (composite[n])
            continue;
        primes++;
        for (std::size_t multiple = n * n; multiple <= limit; multiple += n)
            composite[multiple] = 1;
    }
    return primes;
}

int main() try {
    papikit::result cost;
    for (const std::size_t limit : {1, 1000000}) {
        try {
            const papikit::block counting(cost, "TASK_CLOCK,PAGE_FAULTS");
            std::cout << count_primes(limit) << " primes";
        } catch (const std::invalid_argument &problem) {
            std::cout << problem.what();
        }
        std::cout << ": " << cost.count("PAGE_FAULTS") << " page faults\n";
    }
    std::cout << papikit::regions().text();
} catch (const std::exception &problem) {
    std::cerr << problem.what() << '\n';
    return 1;
}
