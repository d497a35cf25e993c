/* The stack of a program that calls through mpi4py, by the C interface of Python 3.9 and later.
 *
 * That needs the interpreter's lock. mpi4py has only just released it, and takes it again after the call.
 */
#include "rank/tables/python.h"

#include <dlfcn.h>
#include <string.h>

#include "rank/tables/sites.h"

#define PYTHON_FUNCTIONS(F) \
    F(int, Py_IsInitialized, void) F(int, PyGILState_Ensure, void) F(void, PyGILState_Release, int) \
    F(void *, PyGILState_GetThisThreadState, void) F(void *, PyThreadState_GetFrame, void *) \
    F(void *, PyFrame_GetBack, void *) F(void *, PyFrame_GetCode, void *) F(int, PyFrame_GetLineNumber, void *) \
    F(void *, PyObject_GetAttrString, void *, const char *) F(const char *, PyUnicode_AsUTF8, void *) \
    F(void, Py_IncRef, void *) F(void, Py_DecRef, void *) \
    F(void, PyErr_Fetch, void **, void **, void **) F(void, PyErr_Restore, void *, void *, void *)
#define DECLARE(result, name, ...) static result (*name)(__VA_ARGS__);
PYTHON_FUNCTIONS(DECLARE)

static bool find_functions(void) {
    static enum { UNTRIED, FOUND, MISSING } outcome;
    if (OBSERVE(outcome) == UNTRIED) {
        bool all = true;
#define FIND(result, name, ...) all &= (name = (result(*)(__VA_ARGS__))dlsym(RTLD_DEFAULT, #name)) != NULL;
        PYTHON_FUNCTIONS(FIND)
        PUBLISH(outcome, all ? FOUND : MISSING);
    }
    return outcome == FOUND;
}

static int new_frame(void *code, int line) {
    void *file = PyObject_GetAttrString(code, "co_filename"), *function = PyObject_GetAttrString(code, "co_name");
    const char *path = file ? PyUnicode_AsUTF8(file) : NULL, *name = function ? PyUnicode_AsUTF8(function) : NULL;
    int frame = NO_FRAME;
    if (path && name && line > 0 && !starts_with(path, "<frozen") && !strstr(path, "/mpi4py/")) {
        lock();
        frame = python_frame(path, name, line);
        unlock();
    }
    Py_DecRef(file);
    Py_DecRef(function);
    return frame;
}

/* A remembered code object is kept alive, so that no other can get its address. */
static int frame_of(void *code, int line) {
    static struct line { void *code; int line, frame; } seen[4093];
    struct line *slot = &seen[mix((word)code, line) % COUNT_OF(seen)];
    lock();
    struct line found = *slot;
    unlock();
    if (found.code == code && found.line == line) return found.frame;
    found = (struct line){code, line, new_frame(code, line)};
    Py_IncRef(code);
    lock();
    void *displaced = slot->code;
    *slot = found;
    unlock();
    Py_DecRef(displaced);
    return found.frame;
}

void read_python_stack(struct site *site) {
    unlock();
    if (find_functions() && Py_IsInitialized() && PyGILState_GetThisThreadState()) {
        int held = PyGILState_Ensure(), depth = 0;
        void *type, *error, *traceback;
        PyErr_Fetch(&type, &error, &traceback);
        void *frame = PyThreadState_GetFrame(PyGILState_GetThisThreadState());
        while (frame) {
            void *code = PyFrame_GetCode(frame);
            int number = frame_of(code, PyFrame_GetLineNumber(frame));
            if (number != NO_FRAME) site->frame[depth++] = number;
            void *outer = depth < DEEPEST_STACK ? PyFrame_GetBack(frame) : NULL;
            Py_DecRef(code);
            Py_DecRef(frame);
            frame = outer;
        }
        if (depth) site->depth = depth;
        PyErr_Restore(type, error, traceback);
        PyGILState_Release(held);
    }
    lock();
}
