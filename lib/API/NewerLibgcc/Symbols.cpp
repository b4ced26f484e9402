// The one symbol that Highway needs of libgcc beyond GCC 8's. In a wheel,
// Highway depends on this library in place of libgcc_s, which pirc has loaded.

extern "C" double __extendhfdf2(_Float16 half) { // NOLINT
  // Widening in one step would be a call to this function.
  volatile float wider = half;
  return wider;
}
