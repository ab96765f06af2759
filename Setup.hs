{-# LANGUAGE CPP #-}
{-# LANGUAGE ScopedTypeVariables #-}

-- | Cabal's simple build, after finding libpapi and jansson as papikit's other packages do, and
-- with the files that GHC's interpreters need.
module Main (main) where

import Control.Exception (IOException, try)
import Control.Monad (forM_)
import Data.List (nub, stripPrefix)
import Data.Maybe (mapMaybe)
import qualified Distribution.InstalledPackageInfo as Installed
import Distribution.ModuleName (toFilePath)
import Distribution.PackageDescription hiding (description, package)
import Distribution.Pretty (prettyShow)
import Distribution.Simple
import Distribution.Simple.LocalBuildInfo
import Distribution.Simple.PackageIndex (allPackages)
import Distribution.Simple.Program
import Distribution.Simple.Setup (copyDest, fromFlagOrDefault, installDest)
import Distribution.Simple.Utils (createDirectoryIfMissingVerbose, die', installOrdinaryFile)
import Distribution.Verbosity (normal, silent)
import System.Directory (makeAbsolute)
import System.Environment (lookupEnv)
import System.FilePath ((<.>), (</>))

#if MIN_VERSION_Cabal(3,14,0)
import Distribution.Utils.Path (getSymbolicPath, makeSymbolicPath)
#else
-- From Cabal 3.14, paths have types of their own.
getSymbolicPath, makeSymbolicPath :: FilePath -> FilePath
getSymbolicPath = id
makeSymbolicPath = id
#endif

main :: IO ()
main =
  defaultMainWithHooks
    simpleUserHooks
      { confHook = configure,
        postBuild = \_ _ -> buildForInterpreters,
        postCopy = \_ -> installForInterpreters . fromFlagOrDefault NoCopyDest . copyDest,
        postInst = \_ -> installForInterpreters . fromFlagOrDefault NoCopyDest . installDest,
        replHook = \description build hooks flags targets -> do
          interpreted <- prepareRepl description build
          replHook simpleUserHooks interpreted build hooks flags targets
      }
  where
    configure description flags = do
      plain <- confHook simpleUserHooks description flags
      found <- locateLibraries (withPrograms plain)
      let added = found {extraGHCiLibs = [loaderName plain]}
          described = updatePackageDescription (Just added, []) (localPkgDescr plain)
      forM_ (library described) (requireHeaders (withPrograms plain) . libBuildInfo)
      pure plain {localPkgDescr = described}

-- * Finding libraries

-- | What PAPI_DIR or else pkg-config adds to gcc's own paths.
locateLibraries :: ProgramDb -> IO BuildInfo
locateLibraries programs = do
  root <- lookupEnv "PAPI_DIR"
  flags <- case root of
    Just path@(_ : _) -> (["-I" ++ path </> "include", "-L" ++ path </> "lib"] ++) <$> ask "jansson"
    _ -> (++) <$> ask "papi" <*> ask "jansson"
  let folders = mapMaybe (stripPrefix "-L") flags
  pure
    emptyBuildInfo
      { includeDirs = map makeSymbolicPath (mapMaybe (stripPrefix "-I") flags),
        extraLibDirs = map makeSymbolicPath folders,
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
      let paths = map (("-I" ++) . getSymbolicPath) (includeDirs info)
          probe = ["-M", "-include", header, "-xc", "/dev/null"]
      found <- try (getProgramOutput silent gcc (paths ++ probe))
      case found of
        Right _ -> pure ()
        Left (_ :: IOException) ->
          die' normal . concat $
            [ "papikit needs ", header, ". Install ", debian, " (Debian, Ubuntu), or ", conda,
              " from conda-forge and set PAPI_DIR to its environment."
            ]

-- * Interpreters

-- Under -fexternal-interpreter, GHC's own linker loads packages, and it cannot load C code that has
-- thread-local variables. So it gets the Haskell code alone as one object file, which it prefers to
-- the archive, and the C code as a shared library, by way of cbits/loader.c.

coreName, loaderName :: LocalBuildInfo -> String
coreName build = prettyShow (localUnitId build) ++ "-core"
loaderName build = prettyShow (localUnitId build) ++ "-loader"

sharedFile :: String -> FilePath
sharedFile name = "lib" ++ name <.> "so"

objectSuffixes :: LocalBuildInfo -> [String]
objectSuffixes build = ["o" | withVanillaLib build] ++ ["p_o" | withProfLib build]

objectFile :: LocalBuildInfo -> String -> FilePath
objectFile build suffix = getHSLibraryName (localUnitId build) <.> suffix

inBuildFolder :: LocalBuildInfo -> FilePath -> FilePath
inBuildFolder build = (getSymbolicPath (buildDir build) </>)

runGcc :: LocalBuildInfo -> FilePath -> [String] -> IO ()
runGcc build output arguments =
  runDbProgram normal gccProgram (withPrograms build) $
    ["-o", inBuildFolder build output] ++ arguments

buildShared :: LocalBuildInfo -> String -> [String] -> IO ()
buildShared build name arguments =
  runGcc build (sharedFile name) $
    ["-shared", "-fPIC", "-Wl,-soname," ++ sharedFile name] ++ map ("-I" ++) runtime ++ arguments
  where
    runtime = concatMap Installed.includeDirs (allPackages (installedPkgs build))

-- | The package's own objects hide their symbols, so they are compiled again. Optimising that copy
-- would lengthen every installation. In a checkout, ./dev has compiled the core already.
buildCore :: LocalBuildInfo -> BuildInfo -> IO ()
buildCore build info = do
  prebuilt <- lookupEnv "PAPIKIT_PREBUILT_CORE"
  let input source = case (source, prebuilt) of
        ("core/papikit.c", Just folder@(_ : _)) -> folder </> "core.o"
        _ -> source
  buildShared build (coreName build) . concat $
    [ filter (/= "-DPAPIKIT_EMBEDDED") (ccOptions info),
      map (("-I" ++) . getSymbolicPath) (includeDirs info),
      map (input . getSymbolicPath) (cSources info),
      map (("-L" ++) . getSymbolicPath) (extraLibDirs info),
      map ("-l" ++) (extraLibs info),
      "-Wl,-Bsymbolic" : ldOptions info
    ]

buildForInterpreters :: PackageDescription -> LocalBuildInfo -> IO ()
buildForInterpreters description build = withLib description $ \package -> do
  buildCore build (libBuildInfo package)
  buildShared build (loaderName build) $
    ("-DPAPIKIT_HS_CORE=" ++ show ("$ORIGIN" </> sharedFile (coreName build)))
      : ["bindings/haskell/cbits/loader.c", "-ldl"]
  forM_ (objectSuffixes build) $ \suffix ->
    runGcc build (objectFile build suffix) $
      ["-r", "-nostdlib"]
        ++ [inBuildFolder build (toFilePath name <.> suffix) | name <- explicitLibModules package]

installForInterpreters :: CopyDest -> PackageDescription -> LocalBuildInfo -> IO ()
installForInterpreters destination description build = do
  let folders = absoluteInstallDirs description build destination
      files = sharedFile (coreName build) : map (objectFile build) (objectSuffixes build)
      install folder file = do
        createDirectoryIfMissingVerbose normal True folder
        installOrdinaryFile normal (inBuildFolder build file) (folder </> file)
  mapM_ (install (libdir folders)) files
  forM_ (nub [libdir folders, dynlibdir folders]) (`install` sharedFile (loaderName build))

-- | GHCi cannot interpret @capi@ imports, and links each compiled module apart from the C code.
prepareRepl :: PackageDescription -> LocalBuildInfo -> IO PackageDescription
prepareRepl description build = do
  folder <- makeAbsolute (inBuildFolder build "")
  createDirectoryIfMissingVerbose normal True folder
  withLib description (buildCore build . libBuildInfo)
  let compiled = ["-fobject-code", "-O0", "-outputdir", folder </> "repl"]
      adapt info =
        info
          { cSources = [],
            ccOptions = [],
            ldOptions = [],
            extraLibs = [coreName build],
            extraLibDirs = [makeSymbolicPath folder],
            options = options info <> PerCompilerFlavor compiled []
          }
      adaptLibrary package = package {libBuildInfo = adapt (libBuildInfo package)}
  pure description {library = adaptLibrary <$> library description}
