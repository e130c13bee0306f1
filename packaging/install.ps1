# Downloads mcpsnoop for Windows, verifies its checksum, puts it in ~\.local\bin, and adds that to your PATH.
#
#   MCPSNOOP_INSTALL_DIR   another folder to put it in, which is not added to PATH
#   MCPSNOOP_DOWNLOAD_URL  where the release's files are, such as a mirror

# A block of its own keeps these names and settings out of the session that runs `irm URL | iex`.
& {
    $ErrorActionPreference = 'Stop'
    # The progress bar slows Windows PowerShell's downloads many times over.
    $ProgressPreference = 'SilentlyContinue'

    # packaging/assemble fills this in.
    $release_url=''

    # Returns the path of the verified binary. Windows on Arm runs the x86-64 one.
    function Get-Program($url, $scratch) {
        $sums = Join-Path $scratch SHA256SUMS
        Invoke-WebRequest -UseBasicParsing "$url/SHA256SUMS" -OutFile $sums
        $line = @(Get-Content -LiteralPath $sums) -like '*-x86_64-pc-windows-*.tar.gz'
        if (-not $line) {
            throw 'mcpsnoop: this release has no binary for Windows'
        }
        $checksum, $name = -split $line[0]

        $archive = Join-Path $scratch $name
        Invoke-WebRequest -UseBasicParsing "$url/$name" -OutFile $archive
        if ((Get-FileHash -LiteralPath $archive -Algorithm SHA256).Hash -ne $checksum) {
            throw "mcpsnoop: $name does not match its checksum, so nothing was installed"
        }

        # Git's tar takes the colon of a full path for the end of a host's name.
        Push-Location -LiteralPath $scratch
        tar -xzf $name --strip-components 1
        Pop-Location
        if ($LASTEXITCODE -ne 0) {
            throw "mcpsnoop: cannot unpack $name"
        }
        Join-Path $scratch mcpsnoop.exe
    }

    # A program that a client is running cannot be replaced or deleted, but it can be renamed.
    function Move-Program($program, $folder) {
        $installed = Join-Path $folder mcpsnoop.exe
        if (Test-Path -LiteralPath $installed) {
            Move-Item -LiteralPath $installed "$installed.$(New-Guid).old"
        }
        Move-Item -LiteralPath $program $installed
        Get-ChildItem -LiteralPath $folder -Filter 'mcpsnoop.exe.*.old' | Remove-Item -ErrorAction SilentlyContinue
        $installed
    }

    # [Environment]::SetEnvironmentVariable would replace each %NAME% in PATH with today's value.
    function Add-ToPath($folder) {
        $key = [Microsoft.Win32.Registry]::CurrentUser.OpenSubKey('Environment', $true)
        $path = $key.GetValue('Path', '', 'DoNotExpandEnvironmentNames')
        if ([Environment]::ExpandEnvironmentVariables($path) -split ';' -contains $folder) {
            return
        }
        $key.SetValue('Path', "$folder;$path", 'ExpandString')
        # Any such call makes Explorer read the environment again.
        [Environment]::SetEnvironmentVariable('MCPSNOOP_INSTALLING', [NullString]::Value, 'User')
        $env:Path = "$folder;$env:Path"
        "Added $folder to your PATH."
    }

    $url = if ($env:MCPSNOOP_DOWNLOAD_URL) { $env:MCPSNOOP_DOWNLOAD_URL } else { $release_url }
    if (-not $url) {
        throw 'mcpsnoop: set MCPSNOOP_DOWNLOAD_URL, or take this script from a release'
    }
    $folder = if ($env:MCPSNOOP_INSTALL_DIR) { $env:MCPSNOOP_INSTALL_DIR } else { Join-Path $HOME .local\bin }
    $folder = (New-Item -ItemType Directory -Force $folder).FullName

    $scratch = Join-Path ([IO.Path]::GetTempPath()) "mcpsnoop-$(New-Guid)"
    New-Item -ItemType Directory $scratch | Out-Null
    try {
        $installed = Move-Program (Get-Program $url $scratch) $folder
    } finally {
        Remove-Item -LiteralPath $scratch -Recurse -Force
    }
    "Installed $installed"

    if (-not $env:MCPSNOOP_INSTALL_DIR) {
        Add-ToPath $folder
    }
    $found = Get-Command mcpsnoop -ErrorAction SilentlyContinue
    if ($found -and $found.Source -ne $installed) {
        "But the command mcpsnoop runs $($found.Source). Remove that, or put $folder before it on PATH."
    }
}
