/* Guards over papikit.h, for C++11 and later. Each counts from its construction to the end of its
 * scope, however that is left. A guard belongs to its thread, and cannot be copied or moved. */
#ifndef PAPIKIT_HPP
#define PAPIKIT_HPP

#include "papikit.h"

#include <cstdint>
#include <exception>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

/* A guard with no name would end at once, and count nothing. */
#if __cplusplus >= 201703L && __has_cpp_attribute(nodiscard) >= 201907L
#define PAPIKIT_NODISCARD [[nodiscard]]
#else
#define PAPIKIT_NODISCARD
#endif

namespace papikit {

/* A failure of the library. what() names the cause and the fix. */
class error : public std::runtime_error {
  public:
    /* `code` is a papikit_status. */
    error(std::int32_t code, const std::string &message)
        : std::runtime_error(message), status_(code) {}

    /* The papikit_status, such as PAPIKIT_ENOEVNT. */
    std::int32_t status() const noexcept {
        return status_;
    }

  private:
    std::int32_t status_;
};

/* Throws if a function of papikit.h failed. */
inline void check(std::int32_t status) {
    if (status != PAPIKIT_OK)
        throw error(status, papikit_error_message());
}

namespace detail {

inline bool holds_nul(const std::string &text) noexcept {
    return text.find('\0') != std::string::npos;
}

/* C would stop reading at a NUL, and act on another name. */
inline const char *c_text(const std::string &text) {
    if (holds_nul(text))
        throw error(PAPIKIT_EINVAL, "a name or a path holds a NUL character");
    return text.c_str();
}

} // namespace detail

/* What a block counted. Copies share it. Reading throws if the block failed or has not ended. */
class result {
  public:
    /* An empty result, for a block to fill. */
    result() = default;

    /* Takes over a result that a function of papikit.h made. */
    explicit result(papikit_result *owned) : counts_(owned, papikit_result_free) {}

    /* For the functions of papikit.h. */
    const papikit_result *get() const {
        if (failure_)
            std::rethrow_exception(failure_);
        if (!counts_)
            throw error(PAPIKIT_EORDER, "the result is empty until its block has ended");
        return counts_.get();
    }

    /* An event in any spelling, with its source and quality. The result owns its strings. */
    papikit_value value(const std::string &event) const {
        std::uint64_t index = 0;
        check(papikit_result_find(get(), detail::c_text(event), &index));
        papikit_value found = {};
        found.size = sizeof found;
        check(papikit_result_value(get(), index, &found));
        return found;
    }

    /* An event's count. Throws, with the reason, if the event was not counted. */
    std::int64_t count(const std::string &event) const {
        const papikit_value found = value(event);
        if (found.count == PAPIKIT_NOT_COUNTED)
            throw error(PAPIKIT_ENOSUPP, event + " was not counted: " + found.reason);
        return found.count;
    }

    /* The result as a table, or in another format. */
    std::string text(papikit_format format = PAPIKIT_FORMAT_TEXT) const {
        std::uint64_t length = 0;
        const std::int32_t sized = papikit_result_format(get(), format, 0, nullptr, 0, &length);
        check(sized == PAPIKIT_EBUF ? PAPIKIT_OK : sized);
        std::string written(length + 1, '\0');
        check(papikit_result_format(get(), format, 0, &written[0], written.size(), &length));
        written.resize(length);
        return written;
    }

    /* Saves it in the format that the path's suffix asks for, or else as JSON. */
    void save(const std::string &path) const {
        const char *name = detail::c_text(path);
        check(papikit_result_save(get(), papikit_format_for(name), name));
    }

  private:
    friend class block;
    std::shared_ptr<papikit_result> counts_;
    std::exception_ptr failure_;
};

/* Counts its scope into a result. Give it a name, or it ends at once; from C++17 that is a
 * warning. */
class block {
  public:
    /* Throws if counting cannot start. `into` must outlive the block. `events` and `options` are as
     * for papikit_set_open(). */
    PAPIKIT_NODISCARD explicit block(result &into, const std::string &events = "",
                                     const papikit_options *options = nullptr)
        : into_(into) {
        into_ = result();
        check(papikit_set_open(detail::c_text(events), options, &set_));
        const std::int32_t started = papikit_set_start(set_);
        if (started != PAPIKIT_OK) {
            papikit_set_destroy(set_);
            throw error(started, papikit_error_message());
        }
    }

    /* A destructor must not throw, so a failure waits in the result for its reader. */
    ~block() {
        const std::int32_t stopped = papikit_set_stop(set_, nullptr, 0);
        try {
            check(stopped);
            papikit_result *counted = nullptr;
            check(papikit_set_result(set_, &counted));
            into_ = result(counted);
        } catch (const std::exception &) {
            into_.failure_ = std::current_exception();
        }
        papikit_set_destroy(set_);
    }

    block(const block &) = delete;
    block &operator=(const block &) = delete;

  private:
    result &into_;
    papikit_set set_ = 0;
};

/* Makes its scope one call of a region. A failure goes into the notes of the regions' result. */
class region {
  public:
    /* Keeps a copy of the name. One that is too long for std::string to hold inline therefore adds
     * an allocation to the enclosing count. */
    PAPIKIT_NODISCARD explicit region(std::string name)
        : name_(std::move(name)), holds_nul_(detail::holds_nul(name_)) {
        papikit_region_begin(name_.c_str());
    }

    /* NULL is the empty name. */
    PAPIKIT_NODISCARD explicit region(const char *name) : region(std::string(name ? name : "")) {}

    ~region() {
        if (holds_nul_)
            papikit_region_discard(name_.c_str(), "its name holds a NUL character");
        else
            papikit_region_end(name_.c_str());
    }

    region(const region &) = delete;
    region &operator=(const region &) = delete;

  private:
    std::string name_;
    bool holds_nul_;
};

/* The regions' finished calls so far, as for papikit_regions_result(). */
inline result regions(bool reset = false) {
    papikit_result *counted = nullptr;
    check(papikit_regions_result(reset, &counted));
    return result(counted);
}

} // namespace papikit

#undef PAPIKIT_NODISCARD

#endif
