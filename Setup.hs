{-# LANGUAGE ScopedTypeVariables #-}

-- | Cabal's simple build, after finding libpapi and jansson as papikit's other packages do.
module Main (main) where

import Control.Exception (IOException, try)
import Control.Monad (forM_)
import Data.List (stripPrefix)
import Data.Maybe (mapMaybe)
import Distribution.PackageDescription
import Distribution.Simple
import Distribution.Simple.LocalBuildInfo (LocalBuildInfo (..))
import Distribution.Simple.Program
import Distribution.Simple.Utils (die')
import Distribution.Verbosity (normal, silent)
import System.Environment (lookupEnv)
import System.FilePath ((</>))

main :: IO ()
main = defaultMainWithHooks simpleUserHooks {confHook = configure}
  where
    configure description flags = do
      plain <- confHook simpleUserHooks description flags
      found <- locateLibraries (withPrograms plain)
      let described = updatePackageDescription (Just found, []) (localPkgDescr plain)
      forM_ (library described) (requireHeaders (withPrograms plain) . libBuildInfo)
      pure plain {localPkgDescr = described}

-- | What PAPI_DIR or else pkg-config adds to the gccs own paths.
locateLibraries :: ProgramDb -> IO BuildInfo
locateLibraries programs = do
  root <- lookupEnv "PAPI_DIR"
  flags <- case root of
    Just path@(_ : _) -> (["-I" ++ path </> "include", "-L" ++ path </> "lib"] ++) <$> ask "jansson"
    _ -> (++) <$> ask "papi" <*> ask "jansson"
  let folders = mapMaybe (stripPrefix "-L") flags
  pure
    emptyBuildInfo
      { includeDirs = mapMaybe (stripPrefix "-I") flags,
        extraLibDirs = folders,
        ldOptions = map ("-Wl,-rpath," ++) folders
      }
  where
    ask name =
      either (\(_ :: IOException) -> []) words
        <$> try (getDbProgramOutput silent pkgConfigProgram programs ["--cflags", "--libs", name])

-- | Cabal's own check does not say which package to install.
requireHeaders :: ProgramDb -> BuildInfo -> IO ()
requireHeaders programs info = do
  (gcc, _) <- requireProgram normal gccProgram programs
  forM_ [("papi.h", "libpapi-dev", "papi"), ("jansson.h", "libjansson-dev", "jansson")] $
    \(header, debian, conda) -> do
      let paths = map ("-I" ++) (includeDirs info)
          probe = ["-M", "-include", header, "-xc", "/dev/null"]
      found <- try (getProgramOutput silent gcc (paths ++ probe))
      case found of
        Right _ -> pure ()
        Left (_ :: IOException) ->
          die' normal . concat $
            [ "papikit needs ", header, ". Install ", debian, " (Debian, Ubuntu), or ", conda,
              " from conda-forge and set PAPI_DIR to its environment."
            ]
