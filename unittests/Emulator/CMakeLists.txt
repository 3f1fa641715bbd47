sparseditto_unittest(Emulator
  EmulatorTest.cpp
  LINK SparseDittoEmulator)
